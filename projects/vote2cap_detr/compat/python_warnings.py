"""Two warnings that the toolbox draws on current Python, and about which users can do nothing."""

import warnings

# Its docstrings hold LaTeX with single backslashes.
warnings.filterwarnings("ignore", category=SyntaxWarning, module=r"(.*/)?mmdet(3d)?[./]")
# Any progress bar fixes Python's default start method, which mmengine takes for a user's choice.
warnings.filterwarnings("ignore", "Multi-processing start method .* previous setting `forkserver`")
