"""Import this before the rest of vLLM."""

import os

os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("HF_HUB_OFFLINE", "1")

from vllm import platforms
from vllm.platforms.interface import UnspecifiedPlatform


class NoDevicePlatform(UnspecifiedPlatform):
    """Lets vLLM build its configuration on a machine with no accelerator."""

    device_name = device_type = "cpu"


platforms.current_platform = NoDevicePlatform()
