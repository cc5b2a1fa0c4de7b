"""The PyTorch Geometric layers and networks that are timed, and that the drop-in's tests check."""

import torch

# PyTorch Geometric 2.8 scripts two pooling classes on import, and PyTorch 2.16 has no
# torch.jit.script. None of the layers here uses either class.
vars(torch.jit).setdefault("script", lambda definition: definition)

from torch_geometric.nn import GATConv, GCNConv, SAGEConv  # noqa: E402
from torch_geometric.nn.models import GAT, GCN, GIN, GraphSAGE  # noqa: E402


def layers(features: int) -> dict[str, torch.nn.Module]:
    return {
        "GCNConv": GCNConv(features, features),
        "SAGEConv, mean": SAGEConv(features, features),
        "SAGEConv, max": SAGEConv(features, features, aggr="max"),
        "GATConv": GATConv(features, features),
    }


def networks(features: int) -> dict[str, torch.nn.Module]:
    kinds = (GCN, GraphSAGE, GAT, GIN)
    return {kind.__name__: kind(features, features, num_layers=2) for kind in kinds}
