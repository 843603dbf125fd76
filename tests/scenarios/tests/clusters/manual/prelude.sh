# shellcheck shell=bash
# Fits the manual's commands to the lab.
set -euo pipefail
exec 2>&1
# Background programs end with the shell, even if the test is killed.
trap 'kill $(jobs -p) 2>/dev/null' EXIT

# These need a registry or the internet. `make test-package` tests what they would make.
cargo() { :; }
docker() { :; }
clusterctl() { [ "$1" = init ] || command clusterctl "$@"; }

# The lab's management cluster has the chart already, and runs no pods.
helm() { command helm --kubeconfig "$EMPTY_CLUSTER" "$@"; }
kubectl() {
    case " $* " in
    *" rollout status "*) command kubectl --kubeconfig "$EMPTY_CLUSTER" "$1" "$2" get "$5" ;;
    *) command kubectl "$@" ;;
    esac
}

# The scenario is its own lab, so only the targets are checked.
make() { command make --dry-run "$@" >/dev/null; }

# Other scenarios share the machine's ports, and the management cluster's Leases.
vcenter-gateway() { exec vcenter-gateway --listen "$MOORING_GATEWAY" "$@"; }
mooring() {
    if [ "$1" = doctor ]; then
        command mooring "$@" --leader-election-id none || [ $? = 3 ]
    else
        command mooring "$@"
    fi
}
