#!/usr/bin/env bash
# Usage: tests/validation/slurm.sh PROGRAM     (as root, with Debian's slurm-wlm, and a build with Open MPI)
# Starts a Slurm of its own on this machine's loopback interface, and submits the script of docs/running.md with only its
# resources and time limit changed. The job must resubmit itself, and end with the hash of a run that never stopped.
set -euo pipefail
program=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
daemons=()
# A job that is still ending needs all three daemons, and Slurm's need munged until they have gone.
stop() {
    scancel --me || true
    await_jobs 30
    for daemon in "${daemons[@]}"; do
        kill "$daemon" || true
        wait "$daemon" || true
    done
    rm -rf "$work"
}
await_jobs() {
    local deadline=$((SECONDS + $1))
    while [[ -n $(squeue --noheader) ]] && ((SECONDS < deadline)); do sleep 1; done
}
export PATH=$work/bin:$PATH SLURM_CONF=$work/slurm.conf
trap stop EXIT
cd "$work"
chmod 755 .
mkdir bin state spool
ln -s "$program" bin/tallymd

cat >slurm.conf <<END
ClusterName=validation
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
END
mungekey --keyfile=munge.key
munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" --pid-file="$work/munged.pid" \
    --seed-file="$work/munged.seed" 2>munged.log &
daemons=($! "${daemons[@]}")
sleep 1
slurmctld -D 2>slurmctld.log &
daemons=($! "${daemons[@]}")
slurmd -D -N localhost 2>slurmd.log &
daemons=($! "${daemons[@]}")

cp "$root"/tests/cli/tiny/tiny.{top,gro} .
sed 's/steps: 100,/steps: 100000,/' "$root/tests/cli/tiny/tiny.yaml" >md.yaml
cat >>md.yaml <<END
accumulation: fixed
vary: {thermostat.temperature: [300, 305, 310, 315]}
exchange: {interval: 100}
END
sed -n '/^#!\/bin\/bash/,/^fi$/p' "$root/docs/running.md" |
    sed -e 's/--nodes=.*/--nodes=1 --ntasks-per-node=2/' -e 's/--max-hours [0-9.]*/--max-hours 0.0005/' >job.sh
sbatch job.sh
await_jobs 300

field() { python3 -c 'import json, sys; print(json.load(open(sys.argv[1]))[sys.argv[2]])' "$@"; }
fail() { tail -n 20 ./*.log slurm-*.out && echo "FAILED: $1" && exit 1; }
mapfile -t results < <(find . -name 'result-*.json' -size +0 | sort -V)
((${#results[@]} > 1)) || fail "the job did not resubmit itself"
for result in "${results[@]}"; do echo "$result: $(field "$result" status) at step $(field "$result" step)"; done
tallymd run md.yaml --output whole --json >whole.json 2>whole.log
[[ $(field "${results[-1]}" state_hash) == $(field whole.json state_hash) ]] || fail "the hashes differ"
cmp out/exchange.csv whole/exchange.csv

# Without PMIx the ranks cannot meet, but independent replicas still run.
for protocol in pmi2 none; do
    srun --mpi=$protocol -n 2 tallymd run md.yaml --set exchange=null --steps 10 --output $protocol >$protocol.log 2>&1
    [[ -f $protocol/replica_003/final.gro ]] || fail "--mpi=$protocol left a replica out"
done

# A command in the shell of an interactive step is one process, whatever the variables say. `script` gives it a terminal.
typed='tallymd run md.yaml --steps 10 --output typed; exit'
script --quiet --command "srun -n 4 --pty bash -c '$typed'" typed.log >/dev/null
[[ -f typed/replica_003/final.gro ]] || fail "a command under srun --pty left a replica out"
echo "ok: ${#results[@]} jobs under $(sbatch --version)"
