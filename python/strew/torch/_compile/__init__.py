"""The back end that `torch.compile(model, backend="strew")` names.

It rewrites Dynamo's graph of PyTorch functions before any autograd has been traced, so what it
returns runs eagerly and has derivatives of every order.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.fx import GraphModule

from strew.torch._compile import calls
from strew.torch._compile.rewrite import Fusion, Rewriter

__all__ = ["Fusion", "compile_graph", "fusions"]

_log: list[Fusion] = []


def fusions(clear: bool = False) -> list[Fusion]:
    """What the back end has fused, and what it has left and why, in all graphs compiled so far."""
    found = _log.copy()
    if clear:
        del _log[: len(found)]
    return found


def _rewrite(module: GraphModule, is_eager: bool) -> None:
    _log.extend(Rewriter(module.graph, uses_plans=is_eager).run())
    for node in module.graph.nodes:
        if getattr(node.target, "__name__", None) == "tag_activation_checkpoint":
            _rewrite(getattr(module, node.args[0].target), is_eager)
            if is_eager:
                node.target = calls.checkpoint
    module.recompile()


def compile_graph(
    module: GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    options = dict(options or {})
    to_inductor = options.pop("inductor", False)
    if options:
        raise ValueError(f"the strew back end takes only the option 'inductor', not {[*options]}")
    _rewrite(module, is_eager=not to_inductor)
    if not to_inductor:
        return module.forward
    from torch._inductor import compile as compile_with_inductor

    compiled: Callable[..., Any] = compile_with_inductor(module, list(example_inputs))
    return compiled
