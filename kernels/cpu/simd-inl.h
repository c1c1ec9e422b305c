// Highway vectors dressed as a real type, so that the templates of kernels/physics run on them, and the moves between
// Quads in memory and vectors. Like every -inl.h file here, it is compiled once for each instruction set.
#if defined(TALLYMD_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMD_CPU_SIMD_INL_H
#undef TALLYMD_CPU_SIMD_INL_H
#else
#define TALLYMD_CPU_SIMD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <iterator>

#include "kernels/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tallymd::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Four = hn::FixedTag<float, 4>;
constexpr int kLanes = int(hn::MaxLanes(Floats()));

// The physics templates are compiled for no particular instruction set until they are inlined into a kernel. The
// hand-written copy keeps Pack out of argument registers, so that both sides agree on calls that are not inlined.
struct alignas(4 * kLanes) Pack {
    hn::Vec<Floats> v;

    Pack() : v(hn::Zero(Floats())) {}
    Pack(hn::Vec<Floats> vector) : v(vector) {}
    Pack(float value) : v(hn::Set(Floats(), value)) {}
    Pack(const Pack& other) : v(other.v) {}
    Pack& operator=(const Pack&) = default;

    static Pack load(const float* from) { return hn::LoadU(Floats(), from); }
    void store(float* to) const { hn::StoreU(v, Floats(), to); }
    float sum() const { return hn::GetLane(hn::SumOfLanes(Floats(), v)); }
};

inline Pack operator+(const Pack& a, const Pack& b) { return hn::Add(a.v, b.v); }
inline Pack operator-(const Pack& a, const Pack& b) { return hn::Sub(a.v, b.v); }
inline Pack operator*(const Pack& a, const Pack& b) { return hn::Mul(a.v, b.v); }
inline Pack operator/(const Pack& a, const Pack& b) { return hn::Div(a.v, b.v); }
inline Pack operator-(const Pack& a) { return hn::Neg(a.v); }
inline Pack& operator+=(Pack& a, const Pack& b) { return a = a + b; }
inline Pack& operator-=(Pack& a, const Pack& b) { return a = a - b; }
inline Pack& operator*=(Pack& a, const Pack& b) { return a = a * b; }
inline Pack madd(const Pack& a, const Pack& b, const Pack& c) { return hn::MulAdd(a.v, b.v, c.v); }
inline Pack sqrt(const Pack& a) { return hn::Sqrt(a.v); }
inline Pack fabs(const Pack& a) { return hn::Abs(a.v); }
inline Pack rint(const Pack& a) { return hn::Round(a.v); }
inline Pack floor(const Pack& a) { return hn::Floor(a.v); }
inline Pack fmin(const Pack& a, const Pack& b) { return hn::Min(a.v, b.v); }
inline Pack fmax(const Pack& a, const Pack& b) { return hn::Max(a.v, b.v); }
inline Pack unlessZero(const Pack& test, const Pack& value) {
    return hn::IfThenZeroElse(hn::Eq(test.v, hn::Zero(Floats())), value.v);
}
// `value` where a < limit, and elsewhere 0 even if it is not finite.
inline Pack ifBelow(const Pack& a, const Pack& limit, const Pack& value) {
    return hn::IfThenElseZero(hn::Lt(a.v, limit.v), value.v);
}

inline bool allBelow(const Pack& a, const Pack& limit) { return hn::AllTrue(Floats(), hn::Lt(a.v, limit.v)); }
inline bool allZero(const Pack& a) { return hn::AllTrue(Floats(), hn::Eq(a.v, hn::Zero(Floats()))); }

inline Pack guardedInverse(const Pack& a) { return ifBelow(1e-20f, a, 1 / a); }

inline Pack log(const Pack& a) { return hn::Log(Floats(), a.v); }
inline Pack expm1(const Pack& a) { return hn::Expm1(Floats(), a.v); }
inline Pack sin(const Pack& a) { return hn::Sin(Floats(), a.v); }
inline Pack cos(const Pack& a) { return hn::Cos(Floats(), a.v); }
inline void sinCosPi(const Pack& a, Pack& sine, Pack& cosine) {
    sine = sin(float(kPi) * a);
    cosine = cos(float(kPi) * a);
}
inline Pack atan2(const Pack& y, const Pack& x) {
    const Pack acute = hn::Atan(Floats(), unlessZero(y, hn::Abs((y / x).v)).v);
    return hn::CopySign(hn::IfThenElse(hn::Lt(x.v, Pack().v), (float(kPi) - acute).v, acute.v), y.v);
}

// Newton's iteration doubles the estimate's bits: 12 or 14 on x86, 8 on Arm.
inline Pack inverseSqrt(const Pack& a) {
    Pack y = hn::ApproximateReciprocalSqrt(a.v);
    for (int k = 0; k < (HWY_ARCH_X86 ? 1 : 2); k++) y = 0.5f * y * hn::NegMulAdd((a * y).v, y.v, Pack(3).v);
    return y;
}

inline Float3 sum(const Vector3<Pack>& v) { return {v.x.sum(), v.y.sum(), v.z.sum()}; }
// 0, 1, 2 and so on. Highway's Iota writes them to the stack each time, and reading that back stalls.
inline hn::Vec<Ints> laneNumbers() {
    static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    static_assert(std::size(kNumbers) >= kLanes);
    return hn::LoadU(Ints(), kNumbers);
}
// 1 in the first `count` lanes and 0 in the rest.
inline Pack firstLanes(int count) { return ifBelow(hn::ConvertTo(Floats(), laneNumbers()), float(count), 1); }

// The Quad that lies `offset` bytes into an array.
inline float* quadAt(Quad* base, size_t offset) {
    return reinterpret_cast<float*>(reinterpret_cast<char*>(base) + offset);
}
inline const float* quadAt(const Quad* base, size_t offset) {
    return reinterpret_cast<const float*>(reinterpret_cast<const char*>(base) + offset);
}

// A vector holds one Quad in each 128-bit block: those of lanes 0, 4, 8 and so on. `at(lane)` gives the address.
template <class D, class At>
HWY_INLINE hn::Vec<D> loadBlocks(D d, const At& at, int lane) {
    if constexpr (hn::MaxLanes(D()) == 4) {
        return hn::Load(d, at(lane));
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, loadBlocks(half, at, lane + int(hn::MaxLanes(half))), loadBlocks(half, at, lane));
    }
}

enum class Store { kAssign, kAdd, kSubtract };

template <Store How, class D, class At>
HWY_INLINE void storeBlocks(D d, hn::Vec<D> v, const At& at, int lane) {
    if constexpr (hn::MaxLanes(D()) == 4) {
        float* const to = at(lane);
        if constexpr (How == Store::kAdd) v = hn::Add(hn::Load(d, to), v);
        if constexpr (How == Store::kSubtract) v = hn::Sub(hn::Load(d, to), v);
        hn::Store(v, d, to);
    } else {
        const hn::Half<D> half;
        storeBlocks<How>(half, hn::LowerHalf(half, v), at, lane);
        storeBlocks<How>(half, hn::UpperHalf(half, v), at, lane + int(hn::MaxLanes(half)));
    }
}

struct PackedQuads {
    Pack x, y, z, w;

    Vector3<Pack> xyz() const { return {x, y, z}; }
};

// Transposes the 4 x 4 matrix in each 128-bit block.
HWY_INLINE PackedQuads transposed(const PackedQuads& m) {
    const Floats d;
    const hn::Repartition<uint64_t, Floats> wide;
    const auto a = hn::BitCast(wide, hn::InterleaveLower(d, m.x.v, m.y.v));
    const auto b = hn::BitCast(wide, hn::InterleaveLower(d, m.z.v, m.w.v));
    const auto c = hn::BitCast(wide, hn::InterleaveUpper(d, m.x.v, m.y.v));
    const auto e = hn::BitCast(wide, hn::InterleaveUpper(d, m.z.v, m.w.v));
    return {hn::BitCast(d, hn::InterleaveLower(wide, a, b)), hn::BitCast(d, hn::InterleaveUpper(wide, a, b)),
            hn::BitCast(d, hn::InterleaveLower(wide, c, e)), hn::BitCast(d, hn::InterleaveUpper(wide, c, e))};
}

// One Quad for each lane, from or to wherever `at(lane)` points.
template <class At>
HWY_INLINE PackedQuads loadQuads(const At& at) {
    const Floats d;
    return transposed({loadBlocks(d, at, 0), loadBlocks(d, at, 1), loadBlocks(d, at, 2), loadBlocks(d, at, 3)});
}

template <Store How = Store::kAssign, class At>
HWY_INLINE void storeQuads(const PackedQuads& quads, const At& at) {
    const PackedQuads rows = transposed(quads);
    storeBlocks<How>(Floats(), rows.x.v, at, 0);
    storeBlocks<How>(Floats(), rows.y.v, at, 1);
    storeBlocks<How>(Floats(), rows.z.v, at, 2);
    storeBlocks<How>(Floats(), rows.w.v, at, 3);
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
