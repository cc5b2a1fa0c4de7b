"""Prints the folder that, on PYTHONPATH, makes `import torch_scatter` give strew's functions."""

from strew.torch_scatter import _ALIAS_FOLDER

print(_ALIAS_FOLDER)
