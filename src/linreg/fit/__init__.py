"""`Fit`, the one result, with ``fit.diagnostics`` and ``fit.plot``. It holds no arithmetic."""
