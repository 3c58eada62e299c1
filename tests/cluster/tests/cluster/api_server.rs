//! A real kube-apiserver with etcd. It has no controllers and no nodes, so it runs no pods.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::*;

/// It holds the namespace `game`, which enforces and warns at the level `restricted`.
pub(crate) struct ApiServer {
    _daemons: [Daemon; 2],
    folder: TempDir,
}

impl ApiServer {
    pub(crate) fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let [store, peer, api] = free_addresses();
        let write = |name, text: String| fs::write(folder.path().join(name), text).unwrap();
        let token = command("openssl rand -hex 16").run().out.trim().to_owned();
        write("users.csv", format!("{token},admin,1,system:masters"));
        write("accounts.key", command("openssl genrsa 2048").run().out);
        let cluster =
            json!({"server": format!("https://{api}"), "certificate-authority": "apiserver.crt"});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{
                "name": "test",
                "context": {"cluster": "test", "user": "admin", "namespace": "game"},
            }],
        });
        write("kubeconfig", config.to_string());

        let etcd = format!(
            "etcd --data-dir etcd --unsafe-no-fsync --listen-peer-urls http://{peer}
             --listen-client-urls http://{store} --advertise-client-urls http://{store}"
        );
        let api_server = format!(
            "kube-apiserver --etcd-servers http://{store} --cert-dir . --token-auth-file users.csv
             --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {}
             --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24
             --service-account-issuer test --service-account-key-file accounts.key
             --service-account-signing-key-file accounts.key --authorization-mode RBAC",
            api.port()
        );
        let start = |line: String| Daemon::start(command(&line).current_dir(&folder));
        let server = Self { _daemons: [api_server, etcd].map(start), folder };
        eventually(|| server.kubectl("get --raw /readyz").attempt().is_ok());

        server.kubectl("create namespace game").run();
        let mut label = server.kubectl("label namespace game");
        label.args(
            ["enforce", "warn"].map(|it| format!("pod-security.kubernetes.io/{it}=restricted")),
        );
        label.run();
        server.kubectl("create serviceaccount default").run();
        server
    }

    pub(crate) fn kubectl(&self, arguments: &str) -> Command {
        self.client("kubectl", arguments)
    }

    pub(crate) fn helm(&self, arguments: &str) -> Command {
        self.client("helm", arguments)
    }

    /// Nothing of the user's environment may lead a client to a real cluster.
    fn client(&self, program: &str, arguments: &str) -> Command {
        let mut command = command(&format!("{program} {arguments}"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.folder.path()).current_dir(DEPLOY);
        command.env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        command
    }

    /// Installs or upgrades the release `actorpool`, and gives the warnings.
    pub(crate) fn release(&self, values: &Value) -> String {
        self.helm("upgrade --install actorpool ./chart --values -").reading(values).run().err
    }

    pub(crate) fn get(&self, object: &str) -> Value {
        self.kubectl(&format!("get --output json {object}")).run().json()
    }

    /// Creates or replaces a Secret or a ConfigMap, as an operator would.
    pub(crate) fn put(&self, kind: &str, name: &str, data: Value) {
        let field = if kind == "Secret" { "stringData" } else { "data" };
        let object =
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data});
        self.kubectl("apply --filename -").reading(object).run();
    }

    pub(crate) fn secret(&self, name: &str, key: &str) -> String {
        let template = format!("--output=go-template={{{{index .data {key:?} | base64decode}}}}");
        self.kubectl("get secret").args([name, &template]).run().out
    }

    /// The first pod that the workload's controller would create, as it is admitted.
    pub(crate) fn admit(&self, workload: &str) -> Result<Value, Printed> {
        let mut pod = self.get(&format!("{workload}/actorpool"))["spec"]["template"].take();
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
        pod["metadata"]["name"] = "actorpool-0".into();
        let mut create =
            self.kubectl("create --dry-run=server --warnings-as-errors --output json --filename -");
        create.reading(pod).attempt().map(|printed| printed.json())
    }
}
