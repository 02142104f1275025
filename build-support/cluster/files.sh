# shellcheck shell=bash disable=SC2154 # node sets the variables.
# Sourced by node. Writes the cluster's credentials and settings in the current folder.

write_credentials() {
  local token
  token=$(openssl rand -hex 16)
  openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=kubernetes \
    -addext "subjectAltName=IP:$address,IP:10.96.0.1,IP:127.0.0.1" 2>/dev/null
  echo "$token,admin,admin,system:masters" >tokens.csv
  chmod 600 key.pem tokens.csv
  install -m 600 -o "$user" /dev/stdin "$work/admin.yaml" <<EOF
apiVersion: v1
kind: Config
current-context: test
clusters:
  - name: test
    cluster:
      server: https://$address:443
      certificate-authority-data: $(base64 -w 0 cert.pem)
users:
  - name: test
    user:
      token: $token
contexts:
  - name: test
    context:
      cluster: test
      user: test
      namespace: default
EOF
}

write_node_settings() {
  cat >containerd.toml <<EOF
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "$work/containerd.sock"
uid = $user
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$plugins"
conf_dir = "$PWD/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
EOF
  mkdir cni
  cat >cni/pods.conflist <<EOF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/22"}}]}
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $address
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix://$work/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
kubeletCgroups: /$cgroup/kubelet
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
evictionHard: {memory.available: "0%", nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
protectKernelDefaults: true
podPidsLimit: 512
resolvConf: ""
volumePluginDir: /var/lib/volume-plugins
EOF
}

# Nothing provisions volumes here, so the claims of a run share out these.
write_storage() {
  local number
  cat <<EOF
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
EOF
  for number in {1..60}; do
    mkdir -p "/var/lib/volumes/$number"
    cat <<EOF
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-$number}
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/$number}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
EOF
  done
}

write_files() {
  write_credentials
  write_node_settings
  write_storage >"$work/storage.yaml"
}
