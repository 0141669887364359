#!/bin/bash
# Starts a one-node SLURM cluster with two fake GPUs, in a network namespace that has only loopback. Needs root.
# usage: up.sh NAMESPACE DIR [LINE OF slurm.conf ...]     then: ip netns exec NAMESPACE sinfo     and: down.sh NAMESPACE DIR
set -euo pipefail
ns=$1 dir=$(realpath -m "$2") host=$(hostname -s)
mkdir -p "$dir"/{state,spool,log,munge} "/etc/netns/$ns" /etc/slurm
cd "$dir"

ip netns add "$ns"
ip -n "$ns" link set lo up
ip -n "$ns" addr add 127.0.0.2/8 dev lo # without a second address the host name does not resolve
ln -sfn "$dir" "/etc/netns/$ns/slurm"   # seen as /etc/slurm inside the namespace

cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge/sock,cred_expire=10 # a requeued job waits that long
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
ReturnToService=2
KillWait=10
GresTypes=gpu
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Gres=gpu:fake:2
PartitionName=cpu Nodes=$host Default=YES MaxTime=60 PriorityTier=1
PartitionName=gpu Nodes=$host MaxTime=60 PriorityTier=1
PartitionName=urgent Nodes=$host MaxTime=60 PriorityTier=9 PreemptMode=OFF
CONF
printf '%s\n' "${@:3}" >>slurm.conf
for i in 0 1; do [ -e "gpu$i" ] || mknod "gpu$i" c 1 3; done # private copies of /dev/null
echo "Name=gpu Type=fake File=$dir/gpu[0-1]" >gres.conf
echo "CgroupPlugin=cgroup/v1" >cgroup.conf # autodetection fails; no cgroup is used
[ -e munge/key ] || mungekey -c -k munge/key

start() {
  setsid ip netns exec "$ns" "$@" >"log/$1.log" 2>&1 </dev/null &
  echo $! >>pids
}
wait_for() {
  for _ in $(seq 100); do
    ip netns exec "$ns" sh -c "$1" >/dev/null 2>&1 && return
    sleep 0.3
  done
  echo "timed out waiting for: $1 (logs are in $dir/log)" >&2
  return 1
}
start munged -F --socket="$dir/munge/sock" --key-file="$dir/munge/key" --pid-file="$dir/munge/pid" --seed-file="$dir/munge/seed"
wait_for "test -S '$dir/munge/sock'"
start slurmctld -D
wait_for sinfo
start slurmd -D
wait_for 'sinfo -h -o %t | grep -q idle'
