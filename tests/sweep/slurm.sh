#!/bin/bash
# A real one-node Slurm in the folder $1. Run it inside `unshare --net`, where only loopback exists.
set -eu
dir=$1 host=$(hostname -s)
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # without a second address, name look-up fails
mkdir -p "$dir"/{munge,state,spool}
head -c 128 /dev/urandom > "$dir/munge/key"
chmod 600 "$dir/munge/key"
cat > "$dir/slurm.conf" <<CONF
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge/sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/ctld.pid
SlurmdPidFile=$dir/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
SlurmdParameters=config_overrides
MaxArraySize=2
KillWait=1
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 State=UNKNOWN
PartitionName=debug Nodes=$host Default=YES MaxTime=INFINITE State=UP
PartitionName=other Nodes=$host Hidden=YES State=UP
CONF
export SLURM_CONF=$dir/slurm.conf
munged -F --force --key-file "$dir/munge/key" --socket "$dir/munge/sock" --pid-file "$dir/munge/pid" \
    --seed-file "$dir/munge/seed" &
until [ -S "$dir/munge/sock" ]; do sleep 0.1; done
slurmctld -D &
slurmd -D -N "$host" &
wait
