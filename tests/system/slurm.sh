#!/usr/bin/env bash
# Starts a two-node SLURM in the current folder, and then runs the given command.
# Run it as root, in namespaces of its own: unshare --net --uts --mount --pid --fork --mount-proc
set -euo pipefail

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without a second address, no name resolves
hostname localhost
printf '127.0.0.1 localhost\n127.0.0.2 one two\n' >hosts
mount --bind hosts /etc/hosts
mount -t tmpfs tmpfs /mnt
export RAY_TMPDIR=/mnt

mkdir -p state spool-one spool-two
export SLURM_CONF="$PWD/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
KillWait=3
StateSaveLocation=$PWD/state
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
SlurmdSpoolDir=$PWD/spool-%n
NodeName=one NodeHostname=localhost Port=7001 CPUs=2 RealMemory=8000
NodeName=two NodeHostname=localhost Port=7002 CPUs=2 RealMemory=8000
PartitionName=all Nodes=one,two Default=YES
CONF
slurmctld -D >slurmctld.log 2>&1 &
for node in one two; do slurmd -D -N $node >$node.log 2>&1 &
done
"$@"
