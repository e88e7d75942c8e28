"""VoteNet (Qi et al., 2019), the papers' baseline, as parts of a `CaptioningDetector`.

mmdet3d's layers serve as they are where they need no compiled op. Its `PointNet2SASSG` and
`VoteHead` do need them, and also wait for the host, which a captured step may not.
"""

from .encoder import PointNet2Encoder
from .head import VoteNetHead
from .loss import VoteNetLoss

__all__ = ["PointNet2Encoder", "VoteNetHead", "VoteNetLoss"]
