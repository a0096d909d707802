"""torch.compile in the mode given, against eager mode. "reduce-overhead" uses CUDA graphs."""

import sys

import torch
from torch._dynamo.utils import counters

from checks import report, require, require_close
from training import new_model, train

losses = train(torch.compile(new_model(), mode=sys.argv[1], fullgraph=True))
require(counters["inductor"]["cudagraph_skips"] == 0, "CUDA graphs were skipped")
require_close(losses, train(new_model()), 1e-3)
report(losses)
