#!/usr/bin/env bash
# Builds the libFuzzer targets in tests/fuzz with clang, ASan and UBSan, and runs them one after another.
#
#   tools/ci/fuzz.sh [SECONDS [TARGET...]]      default: 300 seconds for each target
#
# The corpus and any finding stay in build-fuzz/. To repeat a finding: build-fuzz/TARGET build-fuzz/TARGET-crash-...
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/setup.sh
source tools/setup.sh
install_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev

seconds=${1:-300}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .cpp tests/fuzz/*.cpp)

out=build-fuzz
mkdir -p $out
flags='-std=c++20 -O1 -gline-tables-only -I. -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all'
{
    cat <<END
builddir = $out
rule compile
  command = clang++ $flags -fsanitize=fuzzer-no-link,address,undefined -MD -MF \$out.d -c \$in -o \$out
  depfile = \$out.d
rule archive
  command = rm -f \$out && ar rcs \$out \$in
rule link
  command = clang++ -fsanitize=fuzzer,address,undefined \$in -lfmt -lpugixml -lyaml-cpp -lz -o \$out
END
    objects=()
    for source in src/{model,text,config,topology,input}/*.cpp src/formats/{,*/}*.cpp; do
        echo "build $out/$source.o: compile $source"
        objects+=("$out/$source.o")
    done
    echo "build $out/readers.a: archive ${objects[*]}"
    for target in "${targets[@]}"; do
        echo "build $out/$target.o: compile tests/fuzz/$target.cpp"
        echo "build $out/$target: link $out/$target.o $out/readers.a"
    done
} >$out/build.ninja
ninja -f $out/build.ninja -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# The readers' own keywords and option names, for the fuzzer to splice in.
grep -ohE '"[A-Za-z_%#][-A-Za-z0-9_.]{2,40}"' src/{config,topology}/*.cpp src/formats/{,*/}*.cpp | sort -u >$out/words

for target in "${targets[@]}"; do
    corpus=$out/corpus/$target
    mkdir -p "$corpus"
    length=8192
    [[ $target != openmm ]] || length=32768  # XML is wordy
    if [[ $target == checkpoint ]]; then
        find tests -name '*.ckpt' -exec cp {} "$corpus" \;
    elif [[ -d tests/input/data/$target ]]; then
        cp "tests/input/data/$target"/* "$corpus"
    fi
    if ! "$out/$target" "$corpus" -max_total_time="$seconds" -max_len=$length -timeout=60 -dict=$out/words \
        -artifact_prefix="$out/$target-" >"$out/$target.log" 2>&1; then
        tail -n 60 "$out/$target.log"
        exit 1
    fi
    echo "$target: no finding. $(tail -n 1 "$out/$target.log")"
done
