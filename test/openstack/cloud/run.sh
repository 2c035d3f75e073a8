#!/usr/bin/env bash
# Runs a command beside a new OpenStack. Usage: run.sh COMMAND...
# Both get network and process namespaces of their own, so the ports and the password are fixed, and all ends with the command.
# The command must wait for the services, and fill the catalog. OPENSTACK_STATE names their folder, whose logs stay after a failure.
set -euo pipefail

if [ $$ != 1 ]; then
  exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
ip link set lo up
here=$(dirname "$(realpath "$0")")
OPENSTACK_STATE=$(mktemp -d --tmpdir openstack.XXXXXX)
export OPENSTACK_STATE

inside() {
  env -i -C "$OPENSTACK_STATE" PATH=/usr/sbin:/usr/bin HOME="$OPENSTACK_STATE" LANG=C.UTF-8 PYTHONPATH="$here/python" \
    PYTHONDONTWRITEBYTECODE=1 PYTHONWARNINGS=ignore EVENTLET_NO_GREENDNS=yes OPENBLAS_NUM_THREADS=1 "$@" </dev/null
}

# program SERVICE MODULE ARGS... runs one of OpenStack's commands, for which Debian's libraries install no script.
program() {
  inside python3 -m launch "$2" --config-file etc/common.conf --config-file "etc/$1.conf" "${@:3}"
}

# job NAME COMMAND... runs in the background. If it fails, it leaves the file NAME.failed.
job() {
  { "${@:2}" || touch "$OPENSTACK_STATE/log/$1.failed"; } >"$OPENSTACK_STATE/log/$1.log" 2>&1 &
}

await_port() { until (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do sleep 0.5; done; }

# uWSGI closes each connection, so it has to tell its clients.
serve() { inside "$1" uwsgi_python3 --http-socket "127.0.0.1:$2" --wsgi-file "$3" --need-app --threads 4 --buffer-size 32768 --add-header 'Connection: close'; }

mariadb() {
  local options=(--no-defaults --user=root --datadir="$OPENSTACK_STATE/mariadb" --skip-name-resolve --innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0 --debug-no-sync)
  inside mariadb-install-db "${options[@]}" --skip-test-db &&
    inside mariadbd "${options[@]}" --socket=mariadb.sock --max-connections=400 --init-file="$OPENSTACK_STATE/etc/databases.sql"
}

rabbitmq() {
  inside RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_MNESIA_BASE="$OPENSTACK_STATE/rabbitmq" RABBITMQ_LOG_BASE="$OPENSTACK_STATE/log" \
    RABBITMQ_ENABLED_PLUGINS_FILE="$OPENSTACK_STATE/no-plugins" RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1:1 +sbwt none' /usr/lib/rabbitmq/bin/rabbitmq-server
}

keystone() {
  await_port 3306
  program keystone keystone.cmd.manage fernet_setup --keystone-user root --keystone-group root &&
    program keystone keystone.cmd.manage db_sync &&
    program keystone keystone.cmd.manage bootstrap --bootstrap-password test --bootstrap-region-id RegionOne \
      --bootstrap-public-url http://127.0.0.1:5000/v3 --bootstrap-internal-url http://127.0.0.1:5000/v3 &&
    serve OS_KEYSTONE_CONFIG_FILES="$OPENSTACK_STATE/etc/keystone.conf" 5000 /usr/bin/keystone-wsgi-public
}

placement() {
  await_port 3306
  cat "$OPENSTACK_STATE/etc/common.conf" >>"$OPENSTACK_STATE/etc/placement.conf" # It reads only this file.
  serve OS_PLACEMENT_CONFIG_DIR="$OPENSTACK_STATE/etc" 8778 /usr/bin/placement-api
}

glance() {
  await_port 3306
  program glance glance.cmd.manage db sync && program glance glance.cmd.api
}

neutron() {
  await_port 3306
  program neutron neutron.db.migration.cli upgrade heads && await_port 5672 && program neutron neutron.cmd.eventlet.server
}

cinder() {
  await_port 3306
  program cinder cinder.cmd.manage db sync && await_port 5672 || return
  job cinder-scheduler program cinder cinder.cmd.scheduler
  job cinder-volume program cinder cinder.cmd.volume
  program cinder cinder.cmd.api
}

nova() {
  # A hypervisor must not know of the databases.
  control() { program nova "$1" --config-file etc/nova-databases.conf "${@:2}"; }
  await_port 3306
  control nova.cmd.manage api_db sync && control nova.cmd.manage cell_v2 map_cell0 &&
    control nova.cmd.manage cell_v2 create_cell && control nova.cmd.manage db sync || return
  for port in 5672 5000 8778; do await_port $port; done
  job nova-conductor control nova.cmd.conductor
  job nova-scheduler control nova.cmd.scheduler
  for host in host1 host2; do
    printf '[DEFAULT]\nhost = %s\n' $host >"$OPENSTACK_STATE/etc/$host.conf"
    job nova-$host program nova nova.cmd.compute --config-file etc/$host.conf
  done
  control nova.cmd.api
}

mkdir "$OPENSTACK_STATE"/{etc,log,console,images,instances}
for file in "$here"/etc/*; do
  # @LOGIN@ stands for the credentials with which one service calls another.
  sed -e "s|@STATE@|$OPENSTACK_STATE|" -e "/^@LOGIN@/{r $here/etc/login" -e 'd}' "$file" >"$OPENSTACK_STATE/etc/${file##*/}"
done
for service in mariadb rabbitmq keystone placement glance neutron cinder nova; do
  job $service $service
done

status=0
"$@" || status=$?
# As the first process of its namespace, this script ends only what it has started.
disown -a
kill -KILL -1
if [ $status = 0 ]; then
  rm -rf "$OPENSTACK_STATE"
else
  echo "OpenStack's logs are in $OPENSTACK_STATE/log." >&2
fi
exit $status
