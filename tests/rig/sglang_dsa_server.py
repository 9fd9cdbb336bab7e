"""`sglang_server.py` for the real GLM-5.3 architectures, whose defaults sglang reads off the GPU."""

import sglang_server
import torch

torch.cuda.get_device_capability = lambda *_: (9, 0)

if __name__ == "__main__":
    sglang_server.main()
