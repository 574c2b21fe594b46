"""The step between the design and the solver, for estimators that fit changed columns."""

from typing import TYPE_CHECKING

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.linalg.extended import Pair
from linreg.linalg.problem import Problem

if TYPE_CHECKING:
    from linreg.model.absorbed import Absorbed


class Transform:
    """Gives the columns that are solved for in place of a basis's own.

    The factor, the whitened rows, the residuals and so every covariance come from `read`.
    """

    absorbed: "Absorbed | None" = None
    """The effects that it takes out of the columns, if any."""
    parameters: int = 0
    """The degrees of freedom that it takes."""
    raw_norms: Floats
    """The weighted length of each column of the basis before the change, (p + 1,)."""

    def read(self, basis: Basis, rows: Rows, block: slice, *, precise: bool, new: bool) -> Pair:
        """The changed ``[X y]`` on a run of m rows, (p + 1, m), in arrays of the caller's own.

        The errors of ``high`` are rounding beside the changed columns' own size; ``low`` is needed
        only if ``precise``. ``new`` rows have no response, which counts as zero in the basis: the
        block times ``[-beta, 1]`` must then be the response's origin less the prediction.
        """
        raise NotImplementedError

    def problem(self, raw: Problem, basis: Basis, rows: Rows) -> Problem:
        """The ``raw`` problem in the changed columns, which carry the raw columns' rounding."""
        return raw._replace(
            block=lambda block: self.read(basis, rows, block, precise=False, new=False).high,
            precise_block=lambda block: self.read(basis, rows, block, precise=True, new=False),
            offsets=raw.offsets + raw.amplification * self.raw_norms,
        )


def read_basis(basis: Basis, rows: Rows, block: slice, *, precise: bool, new: bool) -> Pair:
    """The unchanged columns, as `Transform.read` gives the changed ones."""
    if precise:
        return basis.precise_block(rows, block, response=not new)
    return Pair(basis.block(rows, block, response=not new))
