#!/bin/sh
# Usage: slurm_cluster.sh FOLDER COMMAND...
# Runs COMMAND on a Slurm cluster of two nodes, gfx90a and gfx1030. Only the first has its name as a
# feature, and only the second is in the partition "radeon". The first shows its GPU only to a job that
# asks for one. Start it in new network, UTS and PID namespaces: the daemons end with them.
set -eu
folder=$1
shift
mkdir -p "$folder/state"
hostname localhost
ip link set lo up
# Address lookups fail on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mungekey --create --keyfile "$folder/munge.key"
munged --force --key-file "$folder/munge.key" --socket "$folder/munge" --pid-file "$folder/munge.pid" \
  --log-file "$folder/munge.log" --seed-file "$folder/munge.seed" 2>/dev/null

cat >"$folder/prolog" <<'END'
#!/bin/sh
[ "$SLURMD_NODENAME" = gfx90a ] && [ -z "${SLURM_STEP_GPUS:-}" ] && exit
echo "export NODE_VISIBLE_DEVICES=$SLURMD_NODENAME"
END
chmod +x "$folder/prolog"
echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
echo NodeName=gfx90a Name=gpu File=/dev/null >"$folder/gres.conf"
export SLURM_CONF="$folder/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
AuthInfo=socket=$folder/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog=$folder/prolog
MpiDefault=none
SelectType=select/cons_tres
GresTypes=gpu
SlurmdParameters=config_overrides
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/%n.log
NodeName=gfx90a NodeHostname=localhost Port=7001 Features=gfx90a Gres=gpu:1
NodeName=gfx1030 NodeHostname=localhost Port=7002
PartitionName=instinct Nodes=gfx90a Default=YES
PartitionName=radeon Nodes=gfx1030
END
slurmctld
for node in gfx90a gfx1030; do
  mkdir "$folder/$node"
  slurmd -N $node
done
for _ in $(seq 300); do
  [ "$(sinfo --noheader --Node --format=%t | grep -cx idle)" = 2 ] && break
  sleep 0.2
done
"$@"
