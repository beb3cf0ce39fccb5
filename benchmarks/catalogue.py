"""Every public function, method and operator, as an ordinary NumPy user would call it.

Rows are chosen without regard to how any library does on them. A row is ours, in which `xp` is the
library and the other names come from `operands.py`. Its last statement is its answer. Notes follow:

    # numpy: CODE, # torch: CODE    That peer's spelling, if it differs; `-` if it has none.
    # scipy: CODE                   SciPy's. NumPy then sits out, unless it has a note too.
    # varies                        Only the answer's shape and dtype are checked.

An indented line continues a row. `{x y}` makes a row for each word, which `{}` in a note repeats.
`scientific_rows.py` has more rows.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import scientific_rows
from report import OURS, check_equal

_INDEXING = """
a[5]
a[2:9]
m[1]
m[1, 2]
m[1:, ::2]
m[..., None]
m[:, 2].copy()                      # torch: m[:, 2].clone()
a[::-1].copy()                      # torch: a.flip(0)
a[k]
a[[1, 5, 2]]
a[mask]
m[rows]
m[:, rows]
m[rows, rows]
m[row_mask]
c[5] = 1.5; c
c[2:] = 1.5; c
c[...] = b; c
c[::2] = b[::2]; c
c[mask] = 0; c
c[mask] = chosen; c
c[order] = b; c
cm[1, 2] = 1.5; cm
cm[1] = v; cm
cm[:, 1] = v; cm
cm[rows] = w; cm
c.fill(1.5); c                      # torch: c.fill_(1.5)
c.set(b)                            # torch: c.copy_(b)  # numpy: c[...] = b; c
b.copy_to(c)                        # torch: c.copy_(b)  # numpy: c[...] = b; c
xp.take(a, k)
m.take(rows, 0)                     # torch: m.index_select(0, rows)
xp.take_along_axis(m, ranks, 1)     # torch: m.gather(1, ranks)
xp.nonzero(mask)[0]                 # torch: mask.nonzero()[:, 0]
mask.nonzero()                      # torch: mask.nonzero(as_tuple=True)
xp.flatnonzero(mask)                # torch: mask.nonzero()[:, 0]
xp.argwhere(grid_mask)
xp.unravel_index(k, (4, n // 4))
xp.where(a > 0, a, b)
xp.select([mask, other_mask], [a, b])   # torch: xp.where(mask, a, xp.where(other_mask, b, 0))
xp.{tril_indices triu_indices}(side)[1]     # torch: xp.{}(side, side)[1]
"""

_ATTRIBUTES = """
m.{shape ndim nbytes dtype device T mT}
m.size                              # torch: m.numel()
len(a)
{float int bool complex}(s)
operator.index(z)
s.item()
format(s, ".3f")
round(s, 2)                         # torch: s.round(decimals=2)
repr(a)
list(v)
list(m)
0.5 in a
xp.result_type(a, i)
xp.can_cast(xp.int32, xp.float64)
xp.isdtype(a.dtype, "real floating")    # torch: a.dtype.is_floating_point
xp.finfo(xp.float64).eps
xp.iinfo(xp.int64).max
xp.broadcast_shapes((side, 1), (side,))
"""

_CONVERSIONS = """
a.tolist()
m.tolist()
xp.asarray(a)
xp.asarray(listed)                  # torch: xp.tensor(listed, dtype=xp.float64)
xp.array(nested)                    # torch: xp.tensor(nested, dtype=xp.float64)
xp.asarray(foreign)                 # torch: xp.from_numpy(foreign)
xp.array(foreign)                   # torch: xp.from_numpy(foreign).clone()
xp.from_dlpack(foreign)
np.asarray(a)                       # torch: a.numpy()
np.from_dlpack(a)
np.mean(a)                          # torch: a.numpy().mean()
foreign + a                         # torch: xp.from_numpy(foreign) + a
a.astype(xp.float32)                # torch: a.float()
xp.astype(i, xp.float64)            # torch: i.double()
a.to_device("cpu")                  # torch: a.cpu()
a.copy()                            # torch: a.clone()
xp.copy(a)                          # torch: a.clone()
copy.copy(a)                        # torch: a.clone()
copy.deepcopy(a)
pickle.loads(pickle.dumps(a))
"""

_CREATION = """
xp.empty(n)                         # torch: xp.empty(n, dtype=xp.float64)  # varies
xp.empty_like(a)                    # varies
xp.{zeros ones}(n)                  # torch: xp.{}(n, dtype=xp.float64)
xp.{zeros_like ones_like}(a)
xp.full(n, 2.5)                     # torch: xp.full((n,), 2.5, dtype=xp.float64)
xp.full_like(a, 2.5)
xp.arange(n)
xp.{linspace logspace}(0, 1, n)     # torch: xp.{}(0, 1, n, dtype=xp.float64)
xp.{eye identity}(side)             # torch: xp.eye(side, dtype=xp.float64)
xp.meshgrid(v, v)                   # torch: xp.meshgrid(v, v, indexing="xy")
xp.{triu tril}(m)
xp.diag(v)
xp.tri(side)                        # torch: xp.ones(side, side, dtype=xp.float64).tril_()
xp.geomspace(1, 1000, n)            # torch: xp.logspace(0, 3, n, dtype=xp.float64)
"""

_SHAPES = """
a.reshape(4, -1)
xp.reshape(a, (4, -1))
m.T.reshape(-1)
m.ravel()
m.flatten()                         # torch: m.flatten().clone()
xp.ravel(m)
m.transpose()                       # torch: m.t()
xp.{transpose matrix_transpose}(m)  # torch: m.t()
xp.permute_dims(stack, (2, 0, 1))   # torch: stack.permute(2, 0, 1)
xp.{moveaxis swapaxes}(stack, 0, 2)
m.swapaxes(0, 1)
xp.expand_dims(a, 0)                # torch: a.unsqueeze(0)
xp.squeeze(image)
image.squeeze()
xp.{atleast_1d atleast_2d}(a)
xp.broadcast_to(v, (side, side))
xp.broadcast_arrays(m, v)           # torch: xp.broadcast_tensors(m, v)
xp.flip(m, 1)                       # torch: m.flip(1)
xp.{concatenate hstack vstack column_stack}([a, b])
xp.stack([a, b], axis=1)
xp.append(a, b)                     # torch: xp.cat([a, b])
xp.unstack(m)                       # torch: m.unbind()
xp.split(a, 4)                      # torch: a.chunk(4)
xp.array_split(a, 3)                # torch: a.tensor_split(3)
xp.tile(v, (side, 1))
xp.repeat(a, 2)                     # torch: a.repeat_interleave(2)
m.repeat(2, 0)                      # torch: m.repeat_interleave(2, 0)
xp.roll(a, 3)
xp.rot90(m)
xp.dstack([m, w])
xp.delete(a, 3)                     # torch: xp.cat([a[:3], a[4:]])
xp.insert(a, 3, 1.5)                # torch: xp.cat([a[:3], a.new_full((1,), 1.5), a[3:]])
xp.pad(m, 1)                        # torch: F.pad(m, (1, 1, 1, 1))
"""

# In place, a row that would settle on easier values or overflow starts by restoring its array.
_OPERATORS = """
a {+ - * / // % < <= > >= == !=} b
2.5 {+ - * / **} a
a {* >} 0.5
p ** b
a**{2 3}
{- +}a
abs(a)
a * b + 1
m - v
f * f
f + a
s * s
i + j
i {// %} 7
1000 {// %} divisors
divmod(i, 7)                        # torch: i // 7, i % 7
divmod(1000, divisors)              # torch: 1000 // divisors, 1000 % divisors
i {& | ^} j
255 {& | ^} i
i {<< >>} 3
255 {<< >>} shifts
~mask
(a > 0) & (b < 0)
c {+= -=} b; c
c += 1; c
c {*= /=} signs; c
c[...] = a; c {//= %=} p; c
c[...] = p; c **= b; c
ci {&= |= ^=} j; ci
ci {<<= >>=} 1; ci
cm @= rotation; cm
"""

_ELEMENTWISE = """
xp.{add subtract multiply divide floor_divide remainder fmod}(a, b)
xp.add(a, b, out=c)
xp.pow(p, b)
xp.{maximum minimum copysign nextafter hypot atan2 logaddexp}(a, b)
xp.{fmax fmin}(gaps, b)
xp.heaviside(a, b)
xp.cbrt(a)                          # torch: -
xp.sinc(a)
xp.fma(a, b, p)                     # torch: p.addcmul(a, b)  # numpy: a * b + p
xp.{negative positive abs sign square reciprocal real conj}(a)
xp.imag(a)                          # torch: xp.zeros_like(a)
xp.{floor ceil trunc round}(a)
xp.round(a, 2)                      # torch: a.round(decimals=2)
a.round()
xp.clip(a, -1, 1)
a.clip(-1, 1)
xp.nan_to_num(gaps)
xp.{sqrt log log2 log10 log1p}(p)
xp.sqrt(xp.abs(a))
xp.rsqrt(p)                         # numpy: 1 / xp.sqrt(p)
xp.{exp exp2 expm1 sin cos tan atan sinh cosh tanh asinh deg2rad rad2deg}(a)
xp.exp(f)
1 / (1 + xp.exp(-a))
xp.{asin acos atanh}(fractions)
xp.acosh(p)
xp.{erf erfc}(a)                    # scipy: special.{}(a)
xp.ndtr(a)                          # scipy: special.ndtr(a)  # torch: xp.special.ndtr(a)
xp.equal(a, b)                      # torch: xp.eq(a, b)
xp.{not_equal less less_equal greater greater_equal isclose}(a, b)
xp.{isnan isinf isfinite}(gaps)
xp.signbit(a)
xp.allclose(a, a)
xp.array_equal(a, c)                # torch: xp.equal(a, c)
xp.{logical_and logical_or logical_xor}(mask, other_mask)
xp.logical_not(mask)
xp.{bitwise_and bitwise_or bitwise_xor}(i, j)
xp.bitwise_invert(i)                # torch: xp.bitwise_not(i)
xp.{bitwise_left_shift bitwise_right_shift}(i, shifts)
"""

_REDUCTIONS = """
xp.{sum mean max min argmax argmin}(a)
a.{sum mean max min argmax argmin}()
m.{sum mean}(axis=0)
m.{sum argmax}(axis=1)
m.max(axis=1)                       # torch: m.amax(1)
i.sum()
mask.{sum any all}()
xp.any(all_false)
xp.all(all_true)
xp.count_nonzero(mask)
xp.prod(growth)
growth.prod()
xp.ptp(a)                           # torch: low, high = a.aminmax(); high - low
xp.{var std}(a)                     # torch: xp.{}(a, correction=0)
a.{var std}()                       # torch: a.{}(correction=0)
xp.logsumexp(m, 1)                  # scipy: special.logsumexp(m, 1)
                                    # numpy: xp.logaddexp.reduce(m, 1)
xp.{cumsum cumulative_sum}(a)       # torch: a.cumsum(0)
xp.{cumprod cumulative_prod}(growth)    # torch: growth.cumprod(0)
m.cumsum(0)
growth.cumprod(0)
xp.cumulative_max(a)                # torch: a.cummax(0).values  # numpy: xp.maximum.accumulate(a)
xp.cumulative_min(m, 0)             # torch: m.cummin(0).values  # numpy: xp.minimum.accumulate(m)
xp.diff(a)
xp.average(a, weights=p)            # torch: a.dot(p) / p.sum()
xp.median(a)                        # torch: a.quantile(0.5)
xp.percentile(a, 90)                # torch: a.quantile(0.9)
xp.quantile(m, 0.25, 1)
xp.{cov corrcoef}(m)
xp.histogram(a, 50)[0]              # torch: a.histc(50).long()
xp.bincount(i)
xp.interp(a, knots, v)              # torch: -
xp.{nansum nanmean}(gaps)
xp.{nanvar nanstd}(gaps)            # torch: -
xp.nanmax(gaps)                     # torch: gaps.nan_to_num(-xp.inf).max()
xp.nanmin(gaps)                     # torch: gaps.nan_to_num(xp.inf).min()
xp.nanargmax(gaps)                  # torch: gaps.nan_to_num(-xp.inf).argmax()
xp.nanargmin(gaps)                  # torch: gaps.nan_to_num(xp.inf).argmin()
xp.nancumsum(gaps)                  # torch: gaps.nan_to_num(0).cumsum(0)
xp.nanprod(growth)                  # torch: growth.nan_to_num(1).prod()
xp.nancumprod(growth)               # torch: growth.nan_to_num(1).cumprod(0)
xp.nanmedian(gaps)                  # torch: gaps.nanquantile(0.5)
xp.nanquantile(gaps, 0.9)
xp.nanpercentile(gaps, 90)          # torch: gaps.nanquantile(0.9)
"""

# NumPy's `unique_values` leaves them in no order, and so cannot be checked.
_SORTING = """
xp.sort(a)                          # torch: a.sort().values
xp.sort(m, axis=1)                  # torch: m.sort(1).values
c[...] = a; c.sort(); c             # torch: a.sort().values
xp.argsort(a)
m.argsort()
xp.top_k(a, 5)                      # torch: a.topk(5)
    # numpy: at = a.argpartition(-5)[-5:]; at = at[a[at].argsort()[::-1]]; a[at], at
xp.partition(a, 3)[3]               # torch: a.kthvalue(4).values
xp.argpartition(a, 3)[3]            # torch: a.kthvalue(4).indices
xp.lexsort([chances, xp.floor(shapes)])     # torch: -
xp.searchsorted(ordered, a)
xp.digitize(a, knots)               # torch: xp.bucketize(a, knots, right=True)
xp.isin(i, rows)
xp.unique(i)
xp.unique_values(i)                 # torch: i.unique()  # numpy: xp.unique(i)
xp.unique_counts(i)                 # torch: i.unique(return_counts=True)
xp.unique_inverse(i)                # torch: i.unique(return_inverse=True)
xp.unique_all(i)                    # torch: -
"""

# SciPy's BLAS copies a matrix unless it is column-major, so it gets transposes.
_MATRICES = """
m @ w
m @ v
stack @ stack
listed_v @ m                        # torch: xp.tensor(listed_v, dtype=xp.float64) @ m
xp.matmul(m, w.T)
xp.dot(a, b)
a.dot(b)
xp.vecdot(m, w)                     # torch: xp.linalg.vecdot(m, w)
xp.tensordot(m, w, 1)
xp.{outer kron}(v, v)
xp.{inner vdot}(a, b)
xp.einsum("ij,ij->i", m, w)
xp.einsum("ij,jk->ik", m, w)
xp.{diagonal trace}(m)
xp.linalg.{diagonal trace}(m)       # torch: m.{}()
xp.linalg.outer(v, v)               # torch: xp.outer(v, v)
xp.linalg.{norm vector_norm}(a)
xp.linalg.norm(m, axis=1)
xp.linalg.matrix_norm(m)
xp.linalg.cross(points, other_points)
xp.blas.scal(-1.0, c)               # scipy: blas.dscal(-1.0, c)  # torch: c.mul_(-1.0)
                                    # numpy: c *= -1.0; c
xp.blas.axpy(0.5, b, c)             # scipy: blas.daxpy(b, c, n, 0.5)  # torch: c.add_(b, alpha=0.5)
xp.blas.asum(a)                     # scipy: blas.dasum(a)  # torch: xp.linalg.vector_norm(a, 1)
xp.blas.nrm2(a)                     # scipy: blas.dnrm2(a)  # torch: xp.linalg.vector_norm(a)
xp.blas.dot(a, b)                   # scipy: blas.ddot(a, b)  # torch: a.dot(b)  # numpy: a.dot(b)
xp.blas.ger(0.5, v, knots, cm)      # scipy: blas.dger(0.5, knots, v, a=cm.T, overwrite_a=True).T
                                    # torch: cm.addr_(v, knots, alpha=0.5)
xp.blas.gemv(2.0, m, v, 0.5, cv)    # torch: cv.addmv_(m, v, beta=0.5, alpha=2.0)
    # scipy: blas.dgemv(2.0, m.T, v, 0.5, cv, trans=1, overwrite_y=1)
xp.blas.gemm(2.0, m, w, 0.5, cm)    # scipy: blas.dgemm(2.0, w.T, m.T, 0.5, cm.T, overwrite_c=1).T
                                    # torch: cm.addmm_(m, w, beta=0.5, alpha=2.0)
"""

# The same work on other layouts, dtypes and distributions.
_SHORT_AXES = """
points.sum(axis={0 1})
points.argmax(axis=1)
points.std(axis=0)                  # torch: points.std(0, correction=0)
points.cumsum(0)
points - points[0]
points[points[:, 0] > 0]
(points > 0).any(axis=1)
xp.sort(points, axis=1)             # torch: points.sort(1).values
xp.repeat(points, 3, axis=0)        # torch: points.repeat_interleave(3, 0)
xp.concatenate([points, other_points], axis=1)
xp.linalg.norm(points, axis=1)
xp.einsum("ij,ij->i", points, other_points)
stack + stack.mT
stack.sum(axis=1)
"""

_LAYOUTS = """
a[::2] + b[::2]
points[:, 1].sum()
m[:, 1:].mean()
m.T.sum()
m + w.T
m[1:, 1:] - m[:-1, :-1]
m.argmax(axis=0)
m.var(axis=0)                       # torch: m.var(0, correction=0)
m.cumsum(1)
xp.median(m, axis=0)                # torch: m.quantile(0.5, 0)
xp.einsum("ij,ij->j", m, w)
xp.pad(m, 2, mode="reflect")        # torch: F.pad(m[None], (2, 2, 2, 2), mode="reflect")[0]
"""

_DTYPES = """
f.{sum argmax}()
f[k]
xp.sort(f)                          # torch: f.sort().values
k32 + k32
k32 // 7
a[k32]
i.cumsum(0)
i.mean()                            # torch: i.double().mean()
pixels // 3
pixels.astype(xp.float32)           # torch: pixels.float()
p.astype(xp.uint8)                  # torch: p.byte()
pixels.max(axis=1)                  # torch: pixels.amax(1)
xp.bincount(pixels.ravel())
p**{-2 5 0.5}
xp.count_nonzero(a)
"""

_DISTRIBUTIONS = """
xp.sort({ordered signs k})          # torch: {}.sort().values
xp.argsort(i, stable=True)
xp.unique({a k})
xp.isin(k, order[: n // 8])
xp.searchsorted(knots, a)
xp.bincount(k)
xp.array_equal(a, b)                # torch: xp.equal(a, b)
a[k].mean()
"""

_NETWORKS = """
xp.relu(f)                          # numpy: xp.maximum(f, 0)
xp.sigmoid(f)                       # scipy: special.expit(f)  # numpy: 1 / (1 + xp.exp(-f))
xp.gelu(f)                          # scipy: f * special.ndtr(f)  # torch: F.gelu(f)
xp.{softmax log_softmax}(logits, 1) # scipy: special.{}(logits, 1)
xp.one_hot(labels, 8, dtype=xp.int64)   # torch: F.one_hot(labels, 8)
                                    # numpy: xp.eye(8, dtype=xp.int64).take(labels, 0)
xp.conv(image, filters, padding=1)  # torch: F.conv2d(image, filters, padding=1)  # numpy: -
xp.conv_transpose(image, filters, stride=2)     # numpy: -
                                    # torch: F.conv_transpose2d(image, filters, stride=2)
xp.max_pool(image, 2)               # torch: F.max_pool2d(image, 2)
                                    # numpy: image.reshape(windows).max((3, 5))
xp.avg_pool(image, 2)               # torch: F.avg_pool2d(image, 2)
                                    # numpy: image.reshape(windows).mean((3, 5))
xp.batch_norm(image, means, spreads)    # torch: F.batch_norm(image, means, spreads)
    # numpy: (image - means[:, None, None]) / xp.sqrt(spreads + 1e-5)[:, None, None]
xp.layer_norm(logits)               # torch: F.layer_norm(logits, (side,))
    # numpy: x = logits - logits.mean(1)[:, None]; x / xp.sqrt((x * x).mean(1) + 1e-5)[:, None]
kept = xp.suppress(boxes, scores, 0.5, limit=len(boxes)); kept[kept >= 0]
                                    # torch: nms(boxes, scores, 0.5)  # numpy: -
"""

_RANDOM = """
rng.uniform(size=n)                 # torch: xp.rand(n, dtype=xp.float64)
                                    # numpy: rng.random(n)  # varies
rng.normal(size=n)                  # torch: xp.randn(n, dtype=xp.float64)
                                    # numpy: rng.standard_normal(n)  # varies
rng.integers(1000, size=n)          # torch: xp.randint(1000, (n,))  # varies
rng.bernoulli(0.3, n)               # torch: xp.empty(n, dtype=xp.bool).bernoulli_(0.3)
                                    # numpy: rng.random(n) < 0.3  # varies
rng.poisson(p)                      # torch: xp.poisson(p).long()  # varies
rng.standard_exponential(n)         # torch: xp.empty(n, dtype=xp.float64).exponential_()  # varies
rng.exponential(3.0, n)             # torch: xp.empty(n, dtype=xp.float64).exponential_(1 / 3)
                                    # varies
rng.lognormal(2.0, 3.0, n)          # torch: xp.empty(n, dtype=xp.float64).log_normal_(2.0, 3.0)
                                    # varies
rng.standard_gamma(shapes)          # torch: xp.distributions.Gamma(shapes, 1.0).sample()  # varies
rng.gamma(shapes, 2.0)              # torch: xp.distributions.Gamma(shapes, 0.5).sample()  # varies
rng.chisquare(shapes)               # torch: xp.distributions.Chi2(shapes).sample()  # varies
rng.standard_t(shapes)              # torch: xp.distributions.StudentT(shapes).sample()  # varies
rng.beta(shapes, other_shapes)      # torch: xp.distributions.Beta(shapes, other_shapes).sample()
                                    # varies
rng.binomial(1000, chances)         # varies
    # torch: xp.distributions.Binomial(1000, chances).sample().long()
rng.multivariate_normal(b[:3], xp.eye(3) + 0.5, n // 3)     # torch: -  # varies
rng.permutation(n)                  # torch: xp.randperm(n)  # varies
rng.shuffle(c); c                   # torch: c[xp.randperm(n)]  # varies
rng.choice(a, n)                    # torch: a[xp.randint(n, (n,))]  # varies
"""

_NOTES = {"numpy": "NumPy", "scipy": "SciPy", "torch": "PyTorch"}


@dataclass(frozen=True)
class Row:
    spellings: Mapping[str, str]  # by library
    varies: bool

    @property
    def work(self) -> str:
        return self.spellings[OURS]

    def check(self, answers: Mapping[str, Any]) -> None:
        parts = {library: _parts(answer) for library, answer in answers.items()}
        for arrays in zip(*parts.values(), strict=True):
            if arrays[0].dtype.kind in "OU":  # each library has its own text, dtypes and devices
                continue
            compared = map(np.zeros_like, arrays) if self.varies else arrays
            check_equal(self.work, dict(zip(parts, compared, strict=True)))


def _parts(answer: Any) -> list[Any]:
    several = isinstance(answer, tuple | list) and hasattr(answer[0], "shape")
    return [np.asarray(part) for part in (answer if several else [answer])]


def _row(line: str) -> Row:
    work, *notes = map(str.strip, line.split("#"))
    codes = (note.split(": ", 1) for note in notes if note != "varies")
    given = {_NOTES[peer]: code for peer, code in codes}
    spellings = {OURS: work, "NumPy": "-" if "SciPy" in given else work, "PyTorch": work} | given
    return Row({name: code for name, code in spellings.items() if code != "-"}, "varies" in notes)


def _rows(*sections: str) -> Iterator[Row]:
    for line in filter(None, re.sub(r"\n +", " ", "".join(sections)).splitlines()):
        words = re.search(r"\{(.+?)\}", line)
        for word in words[1].split() if words else [""]:
            yield _row(re.sub(r"\{.*?\}", word, line))


ROWS = [
    *_rows(_INDEXING, _ATTRIBUTES, _CONVERSIONS, _CREATION, _SHAPES, _OPERATORS, _ELEMENTWISE),
    *_rows(_REDUCTIONS, _SORTING, _MATRICES, _NETWORKS, _RANDOM),
    *_rows(*scientific_rows.SECTIONS),
    *_rows(_SHORT_AXES, _LAYOUTS, _DTYPES, _DISTRIBUTIONS),
]
