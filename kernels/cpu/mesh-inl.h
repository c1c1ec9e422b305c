// Smooth PME between a block's atoms and the grid, with the weights w (kernels/physics/spline.h):
//
//   spread   Q(a, b, c) += q w_a w_b w_c          gather   F = -q grad(sum of phi(a, b, c) w_a w_b w_c)
//
// Reads:  the block's positions and charges; the gather also reads the grid's potential.
// Writes: the spread lists the grid's Quads that it adds to; the gather writes a force for each atom.
// Lanes:  an atom each for the weights; then, atom by atom, four points along c.
// Sums:   charges add up in a tile that holds all of the block's stencils, in an order set by the slots alone.
#include <algorithm>
#include <cstring>

#include "kernels/cpu/simd-inl.h"
#include "kernels/physics/spline.h"

HWY_BEFORE_NAMESPACE();
namespace tallymd::cpu::HWY_NAMESPACE {

// Where the stencils of a vector of atoms lie. The lanes take atoms far apart in the block, since a load that partly
// overlaps a recent store has to wait for it.
struct Stencils {
    Pack charge;
    Vector3<Pack> corner, fraction;  // the grid coordinate's whole part and the rest
    Vector3<Pack> turns;             // how many grid lengths the corner is from the grid

    HWY_INLINE Stencils(const GridShape& grid, const Lattice<float>& box, const Quad* atoms, int count, int first) {
        const int stride = vectors(count);
        const PackedQuads x = loadQuads([&](int lane) { return &atoms[std::min(first + lane * stride, count - 1)].x; });
        charge = x.w;
        TALLY_UNROLL
        for (int d = 0; d < 3; d++) {
            const float size = float(grid.size[d]);
            const Pack u = dot(x.xyz(), (size * box.inverse[d]).as<Pack>());
            corner[d] = floor(u);
            fraction[d] = u - corner[d];
            turns[d] = floor((corner[d] + 0.5f) * (1 / size));
        }
    }

    static int vectors(int count) { return (count + kLanes - 1) / kLanes; }
    // In a tile the rows' padding repeats with the grid, so that its Quads are those of the grid.
    HWY_INLINE Vector3<Pack> inTile(const GridShape& grid) const {
        return {corner.x, corner.y, madd(turns.z, float(grid.row - grid.size[2]), corner.z)};
    }
};

struct LaneInts {
    alignas(4 * kLanes) int32_t at[kLanes];

    HWY_INLINE explicit LaneInts(const Pack& whole) { hn::Store(hn::ConvertTo(Ints(), whole.v), Ints(), at); }
};

template <int Order>
struct LaneWeights {
    alignas(4 * kLanes) float at[Order][kLanes];

    HWY_INLINE explicit LaneWeights(const Pack (&weights)[Order]) {
        TALLY_UNROLL
        for (int k = 0; k < Order; k++) weights[k].store(at[k]);
    }
    HWY_INLINE hn::Vec<Four> operator()(int k, int lane) const { return hn::Set(Four(), at[k][lane]); }
};

inline int wrapped(int index, int size) { return (index % size + size) % size; }
inline int following(int index, int size) { return index + 1 == size ? 0 : index + 1; }

struct Tile {
    Vector3<int> low, size;  // along c, both are multiples of four
};

HWY_INLINE Tile findTile(const GridShape& grid, const Lattice<float>& box, const Quad* atoms, int count) {
    Vector3<Pack> low{1e9f, 1e9f, 1e9f}, high = -low;
    for (int first = 0; first < Stencils::vectors(count); first++) {
        const Vector3<Pack> corner = Stencils(grid, box, atoms, count, first).inTile(grid);
        low = {fmin(low.x, corner.x), fmin(low.y, corner.y), fmin(low.z, corner.z)};
        high = {fmax(high.x, corner.x), fmax(high.y, corner.y), fmax(high.z, corner.z)};
    }
    Tile tile;
    for (int d = 0; d < 3; d++) {
        const int unit = d == 2 ? 4 : 1, width = (grid.order + unit - 1) & -unit;
        tile.low[d] = int(hn::GetLane(hn::MinOfLanes(Floats(), low[d].v))) & -unit;
        tile.size[d] = (int(hn::GetLane(hn::MaxOfLanes(Floats(), high[d].v))) + width - tile.low[d] + unit - 1) & -unit;
    }
    return tile;
}

template <int Order>
HWY_NOINLINE HWY_FLATTEN void fillTile(const GridShape& grid, const Lattice<float>& box, const Quad* atoms, int count,
                                       const Tile& tile, float* points) {
    const Four d;
    const int stride = Stencils::vectors(count), row = tile.size.z, plane = tile.size.y * row;
    for (int first = 0; first < stride; first++) {
        const Stencils stencils(grid, box, atoms, count, first);
        const Vector3<Pack> corner = stencils.inTile(grid) - tile.low.as<float>().as<Pack>();
        const LaneInts ia(corner.x), ib(corner.y), ic(corner.z);
        const LaneWeights<Order> wa(Spline<Order, Pack>(grid.spline, stencils.fraction.x).weight);
        const LaneWeights<Order> wb(Spline<Order, Pack>(grid.spline, stencils.fraction.y).weight);
        const Spline<Order, Pack> alongC(grid.spline, stencils.fraction.z);
        TALLY_UNROLL
        for (int c = 0; c < Order; c += 4) {
            Pack part[4];
            TALLY_UNROLL
            for (int k = 0; k < 4; k++) part[k] = c + k < Order ? stencils.charge * alongC.weight[c + k] : Pack();
            alignas(16) float wc[kLanes][4];
            storeQuads({part[0], part[1], part[2], part[3]}, [&](int lane) { return wc[lane]; });

            for (int lane = 0; lane < kLanes && first + lane * stride < count; lane++) {
                hn::Vec<Four> wbc[Order];
                TALLY_UNROLL
                for (int b = 0; b < Order; b++) wbc[b] = hn::Mul(wb(b, lane), hn::Load(d, wc[lane]));
                float* at = points + ia.at[lane] * plane + ib.at[lane] * row + ic.at[lane] + c;
                TALLY_UNROLL
                for (int a = 0; a < Order; a++, at += plane) {
                    const auto weight = wa(a, lane);
                    TALLY_UNROLL
                    for (int b = 0; b < Order; b++) {
                        hn::StoreU(hn::MulAdd(weight, wbc[b], hn::LoadU(d, at + b * row)), d, at + b * row);
                    }
                }
            }
        }
    }
}

HWY_FLATTEN inline void spreadCharges(const GridShape& grid, const Lattice<float>& box, const Quad* atoms, int count,
                                      Terms& charges) {
    const Tile tile = findTile(grid, box, atoms, count);
    const int across = tile.size.z / 4, quads = tile.size.x * tile.size.y * across, row = grid.row / 4;
    charges.makeRoom(quads);
    Quad* const values = charges.values.data();
    std::memset(&values->x, 0, quads * sizeof(Quad));
    const auto fill = grid.order == 4 ? fillTile<4> : grid.order == 5 ? fillTile<5> : fillTile<6>;
    fill(grid, box, atoms, count, tile, &values->x);

    // Keeps the Quads that are not empty, with their indices in the grid.
    const Four d;
    int32_t* const indices = charges.indices.data();
    const int firstB = wrapped(tile.low.y, grid.size[1]), firstC = wrapped(tile.low.z / 4, row), rows = grid.size[1];
    const Quad* from = values;
    int kept = 0;
    for (int a = 0; a < tile.size.x; a++) {
        const int plane = wrapped(tile.low.x + a, grid.size[0]) * (grid.plane / 4);
        for (int b = 0, ib = firstB; b < tile.size.y; b++, ib = following(ib, rows)) {
            for (int c = 0, ic = firstC; c < across; c++, ic = following(ic, row)) {
                const auto value = hn::Load(d, &from++->x);
                hn::Store(value, d, &values[kept].x);
                indices[kept] = plane + ib * row + ic;
                kept += !hn::AllTrue(d, hn::Eq(value, hn::Zero(d)));
            }
        }
    }
    charges.count = kept;
}

HWY_FLATTEN inline void solveSlice(float* values, const float* factors, int count) {
    for (int k = 0; k < count; k += kLanes) {
        const Pack factor = Pack::load(factors + k);
        Pack real, imaginary;
        hn::LoadInterleaved2(Floats(), values + 2 * k, real.v, imaginary.v);
        hn::StoreInterleaved2((factor * real).v, (factor * imaginary).v, Floats(), values + 2 * k);
    }
}

template <int Order>
HWY_NOINLINE HWY_FLATTEN void gatherAtOrder(const GridShape& grid, const Lattice<float>& box, const float* potential,
                                            const Quad* atoms, int count, Quad* forces) {
    const Four d;
    const int stride = Stencils::vectors(count);
    for (int first = 0; first < stride; first++) {
        const Stencils stencils(grid, box, atoms, count, first);
        const Vector3<Pack> size{float(grid.size[0]), float(grid.size[1]), float(grid.size[2])};
        const Vector3<Pack> corner = stencils.corner - times(stencils.turns, size);
        const LaneInts ia(corner.x), ib(corner.y), ic(corner.z);
        const Spline<Order, Pack> alongA(grid.spline, stencils.fraction.x);
        const Spline<Order, Pack> alongB(grid.spline, stencils.fraction.y);
        const Spline<Order, Pack> alongC(grid.spline, stencils.fraction.z);
        const LaneWeights<Order> wa(alongA.weight), wb(alongB.weight), slopeA(alongA.slope), slopeB(alongB.slope);

        Vector3<Pack> gradient;  // with respect to the grid coordinates
        TALLY_UNROLL
        for (int c = 0; c < Order; c += 4) {
            alignas(16) float sums[3][kLanes][4];  // over a and b, for each component, lane and c
            for (int lane = 0; lane < kLanes; lane++) {
                int rows[Order];
                TALLY_UNROLL
                for (int b = 0, k = ib.at[lane]; b < Order; b++, k = following(k, grid.size[1])) rows[b] = k * grid.row;
                auto byA = hn::Zero(d), byB = byA, byC = byA;
                TALLY_UNROLL
                for (int a = 0, k = ia.at[lane]; a < Order; a++, k = following(k, grid.size[0])) {
                    const float* const at = potential + k * grid.plane + ic.at[lane] + c;
                    auto plain = hn::Zero(d), sloped = plain;
                    TALLY_UNROLL
                    for (int b = 0; b < Order; b++) {
                        const auto value = hn::LoadU(d, at + rows[b]);
                        plain = hn::MulAdd(wb(b, lane), value, plain);
                        sloped = hn::MulAdd(slopeB(b, lane), value, sloped);
                    }
                    byA = hn::MulAdd(slopeA(a, lane), plain, byA);
                    byB = hn::MulAdd(wa(a, lane), sloped, byB);
                    byC = hn::MulAdd(wa(a, lane), plain, byC);
                }
                hn::Store(byA, d, sums[0][lane]);
                hn::Store(byB, d, sums[1][lane]);
                hn::Store(byC, d, sums[2][lane]);
            }
            TALLY_UNROLL
            for (int axis = 0; axis < 3; axis++) {
                const PackedQuads sum = loadQuads([&](int lane) { return sums[axis][lane]; });
                const Pack* const weight = (axis == 2 ? alongC.slope : alongC.weight) + c;
                const Pack part[4] = {sum.x, sum.y, sum.z, sum.w};
                TALLY_UNROLL
                for (int k = 0; k < 4; k++) {
                    if (c + k < Order) gradient[axis] = madd(weight[k], part[k], gradient[axis]);
                }
            }
        }
        gradient = -stencils.charge * times(gradient, size);
        const Vector3<Pack> force =
            madd(gradient.x, box.inverse[0].as<Pack>(),
                 madd(gradient.y, box.inverse[1].as<Pack>(), gradient.z * box.inverse[2].as<Pack>()));
        storeQuads({force.x, force.y, force.z, Pack()},
                   [&](int lane) { return &forces[std::min(first + lane * stride, count - 1)].x; });
    }
}

inline void gatherForces(const GridShape& grid, const Lattice<float>& box, const float* potential, const Quad* atoms,
                         int count, Quad* forces) {
    const auto gather = grid.order == 4 ? gatherAtOrder<4> : grid.order == 5 ? gatherAtOrder<5> : gatherAtOrder<6>;
    gather(grid, box, potential, atoms, count, forces);
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
