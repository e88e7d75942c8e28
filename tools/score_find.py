from vote2cap_cli import run_tool

if __name__ == "__main__":
    run_tool("score_find")
