#!/usr/bin/env bash
# slurm.sh COMMAND...: runs the command beside a one-node Slurm of its own, which only loopback reaches.
# It needs Debian's slurmctld, slurmd, slurm-client and munge, and root. Status 77: Slurm cannot run here.
set -euo pipefail
PATH=$PATH:/usr/sbin

# A network namespace keeps the daemons off every real interface, and away from any other Slurm's ports.
if [[ -z ${HLSFUSE_TEST_NETWORK:-} ]]; then
    for program in munged slurmctld slurmd sbatch ip; do command -v $program >/dev/null || exit 77; done
    ((EUID == 0)) && unshare --net true || exit 77
    HLSFUSE_TEST_NETWORK=1 exec unshare --net "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo tells Slurm that there is no IPv4

folder=$(mktemp -d /tmp/slurm-XXXXXX)  # short, as it holds sockets
chmod 755 "$folder"
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait; rm -rf "$folder"' EXIT
mkdir "$folder"/{state,spool,bin}

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=node Default=YES State=UP
CONF

# Snakemake's plugin takes SLURM_CONF out of the environment before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$folder/bin/srun"
# The plugin waits ten seconds longer each time that no job has ended, so its question waits for them.
cat >"$folder/bin/squeue" <<SCRIPT
#!/bin/sh
export SLURM_CONF=$SLURM_CONF
while [ -n "\$($(command -v squeue) --noheader)" ]; do sleep 0.2; done
exec $(command -v squeue) "\$@"
SCRIPT
chmod +x "$folder"/bin/*
PATH=$folder/bin:$PATH

(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" 2>"$folder/munged.log" &
daemons+=($!)

await() {
    local deadline=$((SECONDS + 60))
    while ((SECONDS < deadline)); do "$@" && return || sleep 0.2; done
    tail "$folder"/*.log >&2
    exit 77
}
is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

await test -S "$folder/munge.socket"
slurmctld -D 2>"$folder/slurmctld.log" &
daemons+=($!)
slurmd -D -N node 2>"$folder/slurmd.log" &
daemons+=($!)
await is_idle

"$@"
