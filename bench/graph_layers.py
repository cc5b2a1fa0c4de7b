"""The PyTorch Geometric layers and networks that are timed, and that the drop-in's tests check."""

import torch

# PyTorch Geometric 2.8 scripts two pooling classes on import, and PyTorch 2.16 has no
# torch.jit.script. None of the layers here uses either class.
vars(torch.jit).setdefault("script", lambda definition: definition)

from torch_geometric.nn import GATConv, GCNConv, SAGEConv, TransformerConv  # noqa: E402
from torch_geometric.nn.models import GAT, GCN, GIN, GraphSAGE  # noqa: E402


def layers(features: int) -> dict[str, torch.nn.Module]:
    return {
        "GCNConv": GCNConv(features, features),
        "SAGEConv, mean": SAGEConv(features, features),
        "SAGEConv, max": SAGEConv(features, features, aggr="max"),
        "GATConv": GATConv(features, features),
    }


def fusable_layers(features: int) -> dict[str, torch.nn.Module]:
    return {
        # Otherwise most of its time would go to normalising the same graph again.
        "GCNConv, cached": GCNConv(features, features, cached=True),
        "SAGEConv, mean": SAGEConv(features, features),
        "SAGEConv, max": SAGEConv(features, features, aggr="max"),
        "GATConv, 4 heads": GATConv(features, features // 4, heads=4),
        "TransformerConv, 4 heads": TransformerConv(features, features // 4, heads=4),
    }


class EdgeFilter(torch.nn.Module):
    """Each edge has a weight for each channel, as in a force field."""

    def __init__(self, features: int, edges: int) -> None:
        super().__init__()
        self.mix = torch.nn.Linear(features, features)
        self.filters = torch.nn.Parameter(torch.randn(edges, features))

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        messages = self.filters * self.mix(x).index_select(0, edges[0])
        return x.new_zeros(x.shape).index_add_(0, edges[1], messages)


def networks(features: int) -> dict[str, torch.nn.Module]:
    kinds = (GCN, GraphSAGE, GAT, GIN)
    return {kind.__name__: kind(features, features, num_layers=2) for kind in kinds}
