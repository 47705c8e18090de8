apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Only a port on the host's loopback leads here.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
# The guest has no DNS. With this server a lookup fails at once.
clusterDNS: [127.0.0.1]
clusterDomain: cluster.local
resolvConf: ""
makeIPTablesUtilChains: false
# A limit on the processor would slow an emulated container to a halt.
cpuCFSQuota: false
runtimeRequestTimeout: 10m
# The kubelet measures volumes this often, and then evicts a Pod that has overfilled one.
volumeStatsAggPeriod: 15s
