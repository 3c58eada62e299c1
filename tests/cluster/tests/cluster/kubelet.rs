//! Runs an admitted pod in Docker, with what a kubelet would give it.

use std::{
    fs::{self, Permissions},
    net::{IpAddr, SocketAddr},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{api_server::ApiServer, tools::*};

/// A running pod, alone on a network with no way out. Dropping it removes both.
pub(crate) struct Pod<'a> {
    server: &'a ApiServer,
    manifest: Value,
    /// Of the container and of its network.
    name: String,
    volumes: TempDir,
}

impl<'a> Pod<'a> {
    /// Starts the workload's first pod, and waits until it passes its probes.
    pub(crate) fn start(server: &'a ApiServer, workload: &str) -> Self {
        let volumes = TempDir::with_prefix("actorpool-pod-").unwrap();
        let name = volumes.path().file_name().unwrap().to_str().unwrap().into();
        let pod = Self { server, manifest: server.admit(workload).unwrap(), name, volumes };
        pod.sync_volumes();
        command("docker network create --internal").arg(&pod.name).run();

        let container = pod.container();
        assert!(container["command"].is_null() && container["envFrom"].is_null());
        let mut docker = command("docker run --detach --pull never");
        docker.args(["--name", &pod.name, "--network", &pod.name]);
        pod.confine(&mut docker);
        for (name, value) in pod.environment() {
            docker.arg(format!("--env={name}={value}"));
        }
        for mount in each(&container["volumeMounts"]) {
            assert!(mount["subPath"].is_null(), "a subPath is never updated");
            let source = pod.volumes.path().join(text(&mount["name"]));
            let access = if mount["readOnly"] == true { "ro" } else { "rw" };
            let target = text(&mount["mountPath"]);
            docker.arg(format!("--volume={}:{target}:{access}", source.display()));
        }
        docker.arg(text(&container["image"])).args(each(&container["args"]).map(text)).run();

        for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
            eventually(|| pod.passes(probe));
        }
        pod
    }

    fn container(&self) -> &Value {
        &self.manifest["spec"]["containers"][0]
    }

    fn confine(&self, docker: &mut Command) {
        let (shared, own) =
            (&self.manifest["spec"]["securityContext"], &self.container()["securityContext"]);
        assert_eq!(shared["seccompProfile"]["type"], "RuntimeDefault", "as Docker's is");
        docker.arg(format!("--user={}:{}", shared["runAsUser"], shared["runAsGroup"]));
        if shared["fsGroup"].is_number() {
            // Only root can give files to another group, so the pod joins the one that they have.
            docker.arg(format!("--group-add={}", self.volumes.path().metadata().unwrap().gid()));
        }
        docker.arg(format!("--read-only={}", own["readOnlyRootFilesystem"] == true));
        let escalates = own["allowPrivilegeEscalation"] != false;
        docker.arg(format!("--security-opt=no-new-privileges={}", !escalates));
        docker
            .args(each(&own["capabilities"]["drop"]).map(|it| format!("--cap-drop={}", text(it))));
        docker
            .arg(format!("--memory={}B", text(&self.container()["resources"]["limits"]["memory"])));
    }

    fn environment(&self) -> Vec<(&str, String)> {
        let mut variables = vec![("KUBERNETES_SERVICE_HOST", "10.96.0.1".to_owned())];
        for variable in each(&self.container()["env"]) {
            let value = match variable["value"].as_str() {
                Some(value) => variables.iter().fold(value.to_owned(), |value, (name, earlier)| {
                    value.replace(&format!("$({name})"), earlier)
                }),
                None => self.resolve(&variable["valueFrom"]),
            };
            variables.push((text(&variable["name"]), value));
        }
        variables
    }

    fn resolve(&self, source: &Value) -> String {
        if let Some(path) = source["fieldRef"]["fieldPath"].as_str() {
            return text(path.split('.').fold(&self.manifest, |value, key| &value[key])).into();
        }
        if let Some(secret) = source.get("secretKeyRef") {
            return self.server.secret(text(&secret["name"]), text(&secret["key"]));
        }
        let field = &source["resourceFieldRef"];
        assert_eq!([&field["resource"], &field["divisor"]], ["requests.cpu", "1"]);
        let request = text(&self.container()["resources"]["requests"]["cpu"]);
        match request.strip_suffix('m') {
            Some(millis) => millis.parse::<u32>().unwrap().div_ceil(1000).to_string(),
            None => request.into(),
        }
    }

    /// Writes each volume anew, and then swaps it in by renaming the link `..data`.
    pub(crate) fn sync_volumes(&self) {
        let permit = |path: &Path, mode| {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        };
        for volume in each(&self.manifest["spec"]["volumes"]) {
            let root = self.volumes.path().join(text(&volume["name"]));
            fs::create_dir_all(&root).unwrap();
            let version = TempDir::with_prefix_in("..", &root).unwrap().keep();
            permit(&root, 0o755);
            permit(&version, 0o755);
            let source = volume.get("secret").unwrap_or(&volume["configMap"]);
            for (path, content) in self.files(source) {
                fs::write(version.join(&path), content).unwrap();
                permit(&version.join(&path), source["defaultMode"].as_u64().unwrap() as u32);
                if !root.join(&path).is_symlink() {
                    symlink(format!("..data/{path}"), root.join(path)).unwrap();
                }
            }
            symlink(version.file_name().unwrap(), root.join("..next")).unwrap();
            fs::rename(root.join("..next"), root.join("..data")).unwrap();
        }
    }

    /// The paths and contents in a volume from a Secret or a ConfigMap.
    fn files(&self, source: &Value) -> Vec<(String, String)> {
        let secret = source["secretName"].as_str();
        let object = match secret {
            Some(name) => self.server.get(&format!("secret/{name}")),
            None => self.server.get(&format!("configmap/{}", text(&source["name"]))),
        };
        let read = |key: &str| match secret {
            Some(name) => self.server.secret(name, key),
            None => text(&object["data"][key]).into(),
        };
        let keys = object["data"].as_object().unwrap().keys();
        match source["items"].as_array() {
            Some(items) => {
                items.iter().map(|it| (text(&it["path"]).into(), read(text(&it["key"])))).collect()
            }
            None => keys.map(|key| (key.clone(), read(key))).collect(),
        }
    }

    /// The address of the port with this name.
    pub(crate) fn address(&self, port: &str) -> SocketAddr {
        let inspected = command("docker container inspect").arg(&self.name).run().json().take();
        assert_eq!(inspected[0]["State"]["Running"], true, "the container has ended");
        let network = &inspected[0]["NetworkSettings"]["Networks"][&self.name];
        let port = each(&self.container()["ports"]).find(|it| it["name"] == port).unwrap();
        let ip: IpAddr = text(&network["IPAddress"]).parse().unwrap();
        (ip, port["containerPort"].as_u64().unwrap() as u16).into()
    }

    pub(crate) fn passes(&self, probe: &str) -> bool {
        let get = &self.container()[probe]["httpGet"];
        let url = format!("http://{}{}", self.address(text(&get["port"])), text(&get["path"]));
        command("curl --fail --noproxy * --max-time 10").arg(url).attempt().is_ok()
    }

    pub(crate) fn terminate(&self) {
        command("docker kill --signal TERM").arg(&self.name).run();
    }

    /// Waits for the container to end within the grace period, and gives its exit code.
    pub(crate) fn exit_code(&self) -> String {
        let grace = &self.manifest["spec"]["terminationGracePeriodSeconds"];
        command(&format!("timeout {grace} docker wait {}", self.name)).run().out.trim().into()
    }

    pub(crate) fn log(&self) -> String {
        let (Ok(printed) | Err(printed)) = command("docker logs").arg(&self.name).attempt();
        printed.err
    }
}

impl Drop for Pod<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the container's log:\n{}", self.log());
        }
        let _ = command("docker rm --force").arg(&self.name).attempt();
        let _ = command("docker network rm").arg(&self.name).attempt();
    }
}
