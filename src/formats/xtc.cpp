// An XTC frame: coordinates as multiples of a precision, packed in groups of one to nine consecutive atoms.
//
// One atom of a group is given in full, as a mixed-radix number within the frame's bounding box. Each of the others
// is a small offset from a neighbour, as three digits of one radix. The atom given in full is the group's second, if it
// has more than one, so that both hydrogens of a water can hang on its oxygen:
//
//     second (in full),  [length of the group],  first - second,  third - first,  fourth - third,  ...
//
// The format lets the radix drift from group to group. This writer picks one for the frame from a sample, which is
// quicker and as compact.
#include <fmt/format.h>

#include <climits>
#include <span>

#include "src/formats/bytes.h"
#include "src/formats/trajectory.h"
#include "src/model/errors.h"

namespace tallymd {

namespace {

using Point = Vector3<int32_t>;
__extension__ using Wide = unsigned __int128;

constexpr size_t kMaxUncompressed = 9, kMaxOffsets = 8;
constexpr int kMinOffsetBits = 9, kMaxOffsetBits = 33;

// Bits go out most significant first.
class BitStream {
public:
    explicit BitStream(size_t maxBits) : bytes_(maxBits / 8 + 16, '\0') {}

    // count <= 32
    void put(uint64_t value, int count) {
        pending_ = pending_ << count | value;
        held_ += count;
        if (held_ < 32) return;
        held_ -= 32;
        store<std::endian::big>(&bytes_[size_], uint32_t(pending_ >> held_));
        size_ += 4;
    }

    // A packed number goes out a byte at a time from its low end, and what is left of its top comes last.
    template <class T>
    void putPacked(T value, int count) {
        for (; count >= 8; count -= 8, value >>= 8) put(uint8_t(value), 8);
        put(uint8_t(value), count);
    }

    // As XDR's opaque data: the number of bytes, then the bytes, padded to a multiple of four.
    void finish(BigEndian& out) {
        out.put<int32_t>(size_ + (held_ + 7) / 8);
        if (held_ > 0) put(0, 32 - held_);
        out.bytes.append(bytes_, 0, size_);
    }

private:
    std::string bytes_;
    size_t size_ = 0;
    uint64_t pending_ = 0;
    int held_ = 0;
};

// Offsets of `bits` bits, whose radix is the largest with radix^3 <= 2^bits.
struct Offsets {
    int bits;
    int32_t radix, half;

    explicit Offsets(int bits) : bits(bits), radix(int32_t(std::exp2(bits / 3.0) + 1e-6)), half(radix / 2) {}

    bool reach(Point d) const { return std::abs(d.x) < half && std::abs(d.y) < half && std::abs(d.z) < half; }
    uint64_t pack(Point d) const { return (uint64_t(d.x + half) * radix + (d.y + half)) * radix + (d.z + half); }

    // Offset k of the group that starts at p[0].
    static Point offset(const Point* p, size_t k) { return k == 0 ? p[0] - p[1] : p[k + 1] - p[k == 1 ? 0 : k]; }

    // Calls visit(first atom, number of offsets, whether that number differs from the last group's).
    template <class Visit>
    void forEachGroup(std::span<const Point> points, Visit visit) const {
        size_t last = SIZE_MAX;
        for (size_t i = 0; i < points.size(); i += last + 1) {
            const size_t maxCount = std::min(kMaxOffsets, points.size() - i - 1);
            size_t count = 0;
            while (count < maxCount && reach(offset(&points[i], count))) count++;
            visit(&points[i], count, count != last);
            last = count;
        }
    }
};

Offsets cheapestOffsets(std::span<const Point> points, int fullBits) {
    constexpr size_t kSamples = 16, kSampleLength = 96;
    const size_t stride = std::max(kSampleLength, points.size() / kSamples);
    int best = kMinOffsetBits;
    size_t minCost = SIZE_MAX;
    for (int bits = kMinOffsetBits; bits <= kMaxOffsetBits; bits++) {
        size_t cost = 0;
        for (size_t i = 0; i < points.size(); i += stride)
            Offsets(bits).forEachGroup(
                points.subspan(i, std::min(kSampleLength, points.size() - i)),
                [&](const Point*, size_t count, bool changed) { cost += fullBits + (changed ? 6 : 1) + count * bits; });
        if (cost >= minCost) continue;
        minCost = cost;
        best = bits;
    }
    return Offsets(best);
}

// How an atom is given in full: as one number, or as three where an edge of the bounding box passes 24 bits.
struct Bounds {
    Point low{INT_MAX, INT_MAX, INT_MAX}, high{INT_MIN, INT_MIN, INT_MIN};
    Vector3<uint32_t> size;
    bool separate;
    int bits = 0;

    explicit Bounds(std::span<const Point> points) {
        for (const Point& p : points) {
            low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
            high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
        }
        size = (high - low + Point{1, 1, 1}).as<uint32_t>();
        separate = (size.x | size.y | size.z) > 0xffffff;
        if (separate)
            bits = int(std::bit_width(size.x) + std::bit_width(size.y) + std::bit_width(size.z));
        else
            for (Wide product = Wide(size.x) * size.y * size.z; product > 0; product >>= 1) bits++;
    }

    void put(BitStream& stream, Point point) const {
        const auto p = (point - low).as<uint64_t>();
        if (!separate) return stream.putPacked(Wide(p.x * size.y + p.y) * size.z + p.z, bits);
        for (int d = 0; d < 3; d++) stream.put(p[d], int(std::bit_width(size[d])));
    }
};

void compress(std::span<const Point> points, float perNanometre, BigEndian& out) {
    const Bounds bounds(points);
    const Offsets offsets = cheapestOffsets(points, bounds.bits);
    out.put<float>(perNanometre);
    out.putVectors<int32_t>(std::array{bounds.low, bounds.high});
    out.put<int32_t>(offsets.bits);
    BitStream stream(points.size() * std::max(bounds.bits + 6, offsets.bits));
    offsets.forEachGroup(points, [&](const Point* group, size_t count, bool changed) {
        bounds.put(stream, group[count > 0 ? 1 : 0]);
        stream.put(changed, 1);
        if (changed) stream.put(3 * count + 1, 5);  // + 1: the radix stays as it is
        for (size_t k = 0; k < count; k++) stream.putPacked(offsets.pack(Offsets::offset(group, k)), offsets.bits);
    });
    stream.finish(out);
}

}  // namespace

std::string xtcFrame(const State& state, double time, double precision) {
    const auto perNanometre = float(1 / precision);
    const auto quantise = [&](double x) {
        constexpr double kLargest = 1e9;  // the difference of two coordinates must fit 31 bits
        if (!(std::abs(x) * perNanometre <= kLargest))
            throw InputError(fmt::format("step {}: the coordinate {} nm is too large for XTC; use TRR", state.step, x));
        return int32_t(x * perNanometre + std::copysign(0.5, x));
    };
    std::vector<Point> points;
    points.reserve(state.positions.size());
    for (const Vec3& x : state.positions) points.push_back({quantise(x.x), quantise(x.y), quantise(x.z)});

    BigEndian out;
    out.put<int32_t>(1995, points.size(), storedStep(state.step));
    out.put<float>(time);
    out.putVectors<float>(std::array{state.box.a, state.box.b, state.box.c});
    out.put<int32_t>(points.size());
    if (points.size() <= kMaxUncompressed)
        out.putVectors<float>(state.positions);
    else
        compress(points, perNanometre, out);
    return std::move(out.bytes);
}

}  // namespace tallymd
