"""Sparse matrices, and their products with dense ones.

A matrix is three arrays of one framework. Their leading dimensions are a batch and broadcast, so
many matrices may share one pattern. Entries may come in any order, repeated ones add up, and one
whose index is out of range is skipped.
"""

from shoal.sparse._foreign import asarray
from shoal.sparse._formats import COO, CSC, CSR
from shoal.sparse._product import matmul

__all__ = ["COO", "CSC", "CSR", "asarray", "matmul"]
