"""Pictures and pages of captioned scans."""
