"""Single copies of more than 4 GiB: up, within the device, and down."""

import torch

from checks import report, require

COUNT = (1 << 29) + (1 << 20) + 3

source = torch.arange(COUNT, dtype=torch.int64)
uploaded = source.cuda()
require(torch.equal(uploaded, torch.arange(COUNT, device="cuda")), "the upload differs")
downloaded = uploaded.clone().add_(7).cpu()
require(torch.equal(downloaded, source.add_(7)), "the download differs")
report(downloaded[:: 1 << 16].contiguous(), downloaded[-8:])
