// What is written from the schema: the settings of run.json, and the JSON Schema.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "src/config/schema.h"
#include "src/input/input.h"

namespace tallymd {
namespace {

using namespace input;
using Json = nlohmann::ordered_json;

std::string textOf(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// Absolute, so that the config holds wherever it is saved.
std::string absolutePath(const std::string& name) { return name.empty() ? name : absolute(Path(name)).string(); }

Words partsOf(const std::string& name) {
    Words parts(1);
    for (const char c : name) {
        if (c == '.')
            parts.emplace_back();
        else
            parts.back() += c;
    }
    return parts;
}

// Null if the key is not set.
Json jsonOf(const Key& key) {
    const Value value = key.member.get();
    if (std::holds_alternative<std::monostate>(value)) return key.type.orAuto ? Json("auto") : Json();
    switch (key.type.kind) {
        case Type::kReal: return std::get<double>(value);
        case Type::kList:
        case Type::kInteger: return std::get<int64_t>(value);
        case Type::kTriple: return std::get<Triple>(value);
        case Type::kVector: return std::get<Vector>(value);
        case Type::kReals: return std::get<Reals>(value);
        case Type::kPoints: return std::get<Points>(value);
        case Type::kSeries: return std::get<Series>(value);
        case Type::kFlag: return std::get<int64_t>(value) != 0;
        case Type::kChoice: return key.type.choices[std::get<int64_t>(value)];
        case Type::kName:
        case Type::kText: return std::get<std::string>(value);
        case Type::kPath: return absolutePath(std::get<std::string>(value));
        case Type::kNamed:
        case Type::kRanges:
        case Type::kWords: return std::get<Words>(value);
        case Type::kPaths: break;
    }
    Words paths = std::get<Words>(value);
    std::transform(paths.begin(), paths.end(), paths.begin(), absolutePath);
    return paths;
}

// The JSON Schema of a value of this type. `null` is always allowed, and means that the key is left out.
Json schemaOf(const Type& type) {
    const auto bounded = [&](const char* name) {
        return Json{{"type", name}, {"minimum", type.min}, {"maximum", type.max}};
    };
    const auto array = [](const Json& items, int length) {  // 0 for any length
        Json schema{{"type", "array"}, {"items", items}};
        if (length > 0) schema.update({{"minItems", length}, {"maxItems", length}});
        return schema;
    };
    const Json range{{"type", Json::array({"integer", "string"})}};
    Json forms = Json::array();
    switch (type.kind) {
        case Type::kReal: forms.push_back(bounded("number")); break;
        case Type::kInteger: forms.push_back(bounded("integer")); break;
        case Type::kTriple: forms.push_back(array(bounded("integer"), 3)); break;
        case Type::kVector: forms.push_back(array(bounded("number"), 3)); break;
        case Type::kReals: forms.push_back(array(bounded("number"), 0)); break;
        case Type::kPoints: forms.push_back(array(array({{"type", "number"}}, 2), 0)); break;
        case Type::kSeries:
            forms.push_back({{"type", "object"}, {"additionalProperties", array({{"type", "number"}}, 0)}});
            break;
        case Type::kRanges: forms = Json::array({range, array(range, 0)}); break;
        case Type::kList: forms.push_back({{"type", "array"}}); break;
        case Type::kNamed: forms.push_back({{"type", "object"}}); break;
        case Type::kFlag: forms.push_back({{"type", "boolean"}}); break;
        case Type::kChoice:
        case Type::kName: forms.push_back({{"enum", type.choices}}); break;
        case Type::kWords:
        case Type::kPaths: forms.push_back(array({{"type", "string"}}, 0)); [[fallthrough]];
        case Type::kText:
        case Type::kPath: forms.push_back({{"type", "string"}}); break;
    }
    if (type.orAuto) forms.push_back({{"const", "auto"}});
    if (type.orRandom) forms.push_back({{"const", "random"}});
    forms.push_back({{"type", "null"}});
    return forms;
}

}  // namespace

std::string input::yamlOf(const Key& key) {
    const Value value = key.member.get();
    if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
    if (const auto* three = std::get_if<Triple>(&value))
        return fmt::format("[{}, {}, {}]", (*three)[0], (*three)[1], (*three)[2]);
    const Json json = jsonOf(key);
    if (json.is_null()) return "";
    return json.is_string() ? json.get<std::string>() : textOf(json, -1);
}

std::string settingsAsJson(const Settings& settings, const Input* input) {
    Settings copy = settings;
    const std::vector<Key> keys = keysOf(copy);
    const std::map<std::string, std::string> idle = idleKeys(settings, input);
    Json json;
    for (const Key& key : keys) {
        const Json value = jsonOf(key);
        if (key.type.isCollection()) {
            if (isSection(keys, key)) json[key.name] = key.type.kind == Type::kList ? Json::array() : Json::object();
            continue;
        }
        if (value.is_null() || isSection(keys, key) || idle.contains(key.name)) continue;
        Json* node = &json;
        for (const std::string& part : partsOf(key.name))
            node = node->is_array() ? &(*node)[std::stoul(part)] : &(*node)[part];
        *node = value;
    }
    return textOf(json, 2);
}

std::string configSchema() {
    const Json object{{"additionalProperties", false}, {"properties", Json::object()}};
    Json root{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "tallymd config"}, {"type", "object"}};
    root.update(object);
    Settings defaults = allSections();
    const std::vector<Key> keys = keysOf(defaults);
    for (const Key& key : keys) {
        Json schema{{"description", key.help}, {"anyOf", schemaOf(key.type)}};
        if (key.absent.empty())
            schema["default"] = jsonOf(key);
        else
            schema["x-absent"] = key.absent;
        if (!key.unit.empty()) schema["x-unit"] = key.unit;
        schema["x-fixed-on-resume"] = key.affects != Affects::kNothing;
        if (key.type.isCollection()) {
            schema[key.type.kind == Type::kList ? "items" : "additionalProperties"] = object;
        } else if (isSection(keys, key)) {
            schema["anyOf"].push_back({{"type", "object"}});
            schema.update(object);
        }

        const Words parts = partsOf(key.name);
        Json* section = parts.size() == 1 ? &root : &root["properties"][parts[0]];
        if (section->is_null()) {
            *section = object;
            (*section)["type"] = Json::array({"object", "null"});
        }
        if (parts.size() == 3) section = &(*section)[section->contains("items") ? "items" : "additionalProperties"];
        (*section)["properties"][parts.back()] = schema;
        if (key.absent == kRequired) (*section)["required"].push_back(parts.back());
    }
    root["required"] = Json::array({"system"});
    return textOf(root, 2) + "\n";
}

}  // namespace tallymd
