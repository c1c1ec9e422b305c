// What a key's declaration is made of: its type, and its member of Settings, whatever the C++ type of that.
#pragma once

#include <type_traits>
#include <utility>

#include "src/config/schema.h"

namespace tallymd::input {

using Keys = std::vector<Key>;
constexpr Affects kSystem = Affects::kSystem, kPhysics = Affects::kPhysics;

constexpr double kMaxSteps = 1e18;

inline Type real(double min, double max) { return {.kind = Type::kReal, .min = min, .max = max}; }
inline Type integer(double min, double max = kMaxSteps) { return {.kind = Type::kInteger, .min = min, .max = max}; }
inline Type triple(double min, double max) { return {.kind = Type::kTriple, .min = min, .max = max}; }
inline Type vector(double min, double max) { return {.kind = Type::kVector, .min = min, .max = max}; }
inline Type choice(Words names) { return {.kind = Type::kChoice, .choices = std::move(names)}; }
inline Type orAuto(Type type) {
    type.orAuto = true;
    return type;
}

inline void append(Keys& keys, const std::string& prefix, Keys more) {
    for (Key& key : more) {
        key.name = prefix + key.name;
        keys.push_back(std::move(key));
    }
}

template <class T>
Value toValue(const T& member) {
    if constexpr (requires { member.has_value(); })
        return member ? toValue(*member) : Value{};
    else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
        return int64_t(member);
    else if constexpr (std::is_same_v<T, Path>)
        return member.string();
    else if constexpr (std::is_same_v<T, std::vector<Path>>)
        return Words(member.begin(), member.end());
    else
        return member;
}

template <class T>
void assign(T& member, const Value& value) {
    if (std::holds_alternative<std::monostate>(value))
        member = T{};
    else if constexpr (requires { member.has_value(); })
        assign(member.emplace(), value);
    else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
        member = T(std::get<int64_t>(value));
    else if constexpr (std::is_same_v<T, Path>)
        member = std::get<std::string>(value);
    else if constexpr (std::is_same_v<T, std::vector<Path>>)
        member.assign(std::get<Words>(value).begin(), std::get<Words>(value).end());
    else
        member = std::get<T>(value);
}

template <class T>
Member member(T& target) {
    return {.get = [&target] { return toValue(target); },
            .set = [&target](const Value& value) { assign(target, value); }};
}

// A list that counts as not set while it is empty.
inline Member wordsOrUnset(Words& target) {
    return {.get = [&target] { return target.empty() ? Value{} : Value(target); }, .set = member(target).set};
}

// A member of a section that may be absent.
template <class Section, class T>
Member member(std::optional<Section>& section, T Section::*field) {
    return {.get = [&section, field] { return section ? toValue(*section.*field) : Value{}; },
            .set =
                [&section, field](const Value& value) {
                    if (section) assign(*section.*field, value);
                }};
}

// The length of a list of sections.
template <class Section>
Member length(std::vector<Section>& sections) {
    return {.get = [&sections] { return toValue(sections.size()); },
            .set = [&sections](const Value& value) { sections.resize(std::get<int64_t>(value)); }};
}

// The names of named sections.
template <class Section>
Member names(std::map<std::string, Section>& sections) {
    return {.get =
                [&sections] {
                    Words all;
                    for (const auto& entry : sections) all.push_back(entry.first);
                    return Value(all);
                },
            .set =
                [&sections](const Value& value) {
                    for (const std::string& name : std::get<Words>(value)) sections.try_emplace(name);
                }};
}

// Whether a section that may be absent is present, as a flag.
template <class Section>
Member presence(std::optional<Section>& section) {
    return {.get = [&section] { return toValue(section.has_value()); },
            .set =
                [&section](const Value& value) {
                    if (std::get<int64_t>(value) != 0) section = Section{};
                }};
}

}  // namespace tallymd::input
