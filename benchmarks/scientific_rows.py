"""The catalogue's rows for scientific computing. `catalogue.py` gives the notation."""

# PyTorch's `conj` only sets a flag.
_COMPLEX = """
za {+ - * / @} zb
za * 2.5
zsquare @ zsquare
xp.{abs angle exp log sqrt sum}(za)
xp.conj(za)                         # torch: za.conj_physical()
za.{conj conjugate}()               # torch: za.conj_physical()
za.{real imag}
xp.zeros(n, dtype=xp.{complex64 complex128})
"""

# The order of general eigenvalues, and the signs of vectors, differ between libraries.
_LINEAR_ALGEBRA = """
xp.linalg.cholesky(definite)
xp.linalg.solve(regular, {rhs square})
xp.linalg.{inv det pinv cond matrix_rank}(regular)
xp.linalg.det(stack)
xp.linalg.slogdet(square)[1]
xp.linalg.matrix_power(regular, 5)
xp.linalg.solve_triangular(factor, rhs, lower=True)
    # scipy: linalg.solve_triangular(factor, rhs, lower=True, check_finite=False)
    # torch: xp.linalg.solve_triangular(factor, rhs[:, None], upper=False)[:, 0]
xp.linalg.cho_solve(factor, True, rhs)
    # scipy: linalg.cho_solve((factor, True), rhs, check_finite=False)
    # torch: xp.cholesky_solve(rhs[:, None], factor)[:, 0]
xp.linalg.lu(square)[2]             # scipy: linalg.lu(square, check_finite=False)[2]
xp.linalg.lu_factor(square)[0]      # scipy: linalg.lu_factor(square, check_finite=False)[0]
xp.linalg.lu_solve(*xp.linalg.lu_factor(regular), rhs)
    # scipy: linalg.lu_solve(linalg.lu_factor(regular, check_finite=False), rhs, check_finite=False)
    # torch: xp.linalg.lu_solve(*xp.linalg.lu_factor(regular), rhs[:, None])[:, 0]
xp.linalg.{qr svdvals}(square)
xp.linalg.qr_r(square)              # numpy: xp.linalg.qr(square, "r")
                                    # torch: xp.linalg.qr(square, "r").R
xp.linalg.eigvalsh(definite)
xp.linalg.eigh(definite)            # varies
xp.linalg.svd(square)               # varies
xp.linalg.{eig eigvals}(regular)    # varies
xp.linalg.expm(regular)             # scipy: linalg.expm(regular)
                                    # torch: xp.linalg.matrix_exp(regular)
xp.linalg.lstsq(points, other_points)[0]
xp.linalg.matrix_norm(square, ord="nuc")
"""

_FOURIER = """
xp.fft.{fft ifft irfft hfft}(za)
xp.fft.rfft(a)
xp.fft.ihfft(a)                     # torch: xp.fft.ihfft(a).resolve_conj()
xp.fft.{fft2 ifft2 irfft2 fftn ifftn irfftn}(zm)
xp.fft.{rfft2 rfftn fftshift ifftshift}(m)
xp.fft.{fftfreq rfftfreq}(n, 0.1)   # torch: xp.fft.{}(n, 0.1, dtype=xp.float64)
xp.fft.{dct idct}(a)                # scipy: fft.{}(a)  # torch: -
xp.fft.next_fast_len(n + 1)         # scipy: fft.next_fast_len(n + 1)  # torch: -
"""

# SciPy's `betaincc` takes microseconds an element.
_SPECIAL = """
xp.special.{erf erfc erfcx ndtr log_ndtr expit i0 i1 i0e i1e}(a)    # scipy: special.{}(a)
xp.special.log_expit(a)             # scipy: special.log_expit(a)  # torch: F.logsigmoid(a)
xp.special.{erfinv ndtri logit entr}(chances)   # scipy: special.{}(chances)
xp.special.erfcinv(chances)         # scipy: special.erfcinv(chances)  # torch: -
xp.special.{gammaln digamma psi}(shapes)        # scipy: special.{}(shapes)
xp.special.gamma(shapes)            # scipy: special.gamma(shapes)  # torch: -
xp.special.{xlogy xlog1py}(a, p)    # scipy: special.{}(a, p)
xp.special.{gammainc gammaincc}(shapes, other_shapes)   # scipy: special.{}(shapes, other_shapes)
xp.special.{beta betaln chdtr chdtrc stdtr rel_entr}(shapes, other_shapes)
                                    # scipy: special.{}(shapes, other_shapes)  # torch: -
xp.special.betainc(shapes, other_shapes, chances)
    # scipy: special.betainc(shapes, other_shapes, chances)  # torch: -
xp.special.betaincc(2.5, 7.5, chances[:100_000])
    # scipy: special.betaincc(2.5, 7.5, chances[:100_000])  # torch: -
xp.special.{softmax log_softmax logsumexp}(m, 1)    # scipy: special.{}(m, 1)
"""

_SIGNALS = """
xp.convolve(a, b[:5], "same")
    # torch: F.conv1d(a[None], b[None, None, :5].flip(2), padding=2)[0]
xp.correlate(chances, rhs)          # torch: -
xp.sliding_window_view(a, 4)        # torch: a.unfold(0, 4, 1)
                                    # numpy: xp.lib.stride_tricks.sliding_window_view(a, 4)
xp.hanning(n)                       # torch: xp.hann_window(n, False, dtype=xp.float64)
xp.{hamming blackman bartlett}(n)   # torch: xp.{}_window(n, False, dtype=xp.float64)
xp.unwrap(a * 3)                    # torch: -
xp.polyval(b[:5], a)                # torch: -
xp.polyfit(chances, shapes, 3)      # torch: -
xp.vander(a, 4)
xp.trapezoid(a)
xp.gradient(a)                      # torch: xp.gradient(a)[0]
"""

SECTIONS = (_COMPLEX, _LINEAR_ALGEBRA, _FOURIER, _SPECIAL, _SIGNALS)
