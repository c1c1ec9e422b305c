// Numbers as bytes of a stated order, for the binary formats.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace tallymd {

template <std::endian kOrder, class T>
void store(char* address, T value) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if constexpr (kOrder != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    std::memcpy(address, bytes.data(), sizeof(T));
}

template <std::endian kOrder, class T>
T fetch(const char* address) {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), address, sizeof(T));
    if constexpr (kOrder != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    return std::bit_cast<T>(bytes);
}

template <std::endian kOrder>
struct Packer {
    std::string bytes;

    // Appends each value as a T.
    template <class T, class... Values>
    void put(Values... values) {
        (store<kOrder>(grow(sizeof(T)), T(values)), ...);
    }

    // Appends value(0) to value(count - 1), each as a T.
    template <class T, class Value>
    void putEach(size_t count, Value value) {
        char* address = grow(sizeof(T) * count);
        for (size_t i = 0; i < count; i++) store<kOrder>(address + sizeof(T) * i, T(value(i)));
    }

    // Appends the three components of each vector.
    template <class T, class Vectors>
    void putVectors(const Vectors& vectors) {
        char* address = grow(3 * sizeof(T) * vectors.size());
        for (const auto& v : vectors)
            for (const auto value : {v.x, v.y, v.z}) {
                store<kOrder>(address, T(value));
                address += sizeof(T);
            }
    }

private:
    char* grow(size_t count) {
        bytes.resize(bytes.size() + count);
        return bytes.data() + bytes.size() - count;
    }
};

using BigEndian = Packer<std::endian::big>;
using LittleEndian = Packer<std::endian::little>;

}  // namespace tallymd
