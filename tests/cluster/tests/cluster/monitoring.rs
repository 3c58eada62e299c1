//! The metrics, the alerts and the dashboard, with a real Prometheus.

use std::{fs, net::SocketAddr, time::Duration};

use actorpool_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::*;

const ALERT_TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/alerts.test.yaml");

fn deployed(file: &str) -> String {
    fs::read_to_string(format!("{DEPLOY}/{file}")).unwrap()
}

/// A Prometheus that scrapes one server, and evaluates the alerts.
struct Prometheus {
    address: SocketAddr,
    _daemon: Daemon,
    _folder: TempDir,
}

impl Prometheus {
    fn scraping(target: SocketAddr) -> Self {
        let (folder, [address]) = (TempDir::new().unwrap(), free_addresses());
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [format!("{DEPLOY}/alerts.yaml")],
            "scrape_configs": [{"job_name": "compute", "static_configs": [{"targets": [target]}]}],
        });
        fs::write(folder.path().join("config.yaml"), config.to_string()).unwrap();
        let line = format!(
            "prometheus --config.file config.yaml --storage.tsdb.path data
             --web.listen-address {address}"
        );
        let daemon = Daemon::start(command(&line).current_dir(&folder));
        eventually(|| {
            command("curl --fail --noproxy *").arg(format!("{address}/-/ready")).attempt().is_ok()
        });
        Self { address, _daemon: daemon, _folder: folder }
    }

    fn api(&self, path: &str, query: &str) -> Value {
        let mut curl = command("curl --silent --fail-with-body --noproxy * --get --data-urlencode");
        curl.args([format!("query={query}"), format!("{}/api/v1/{path}", self.address)]);
        curl.run().json()["data"].take()
    }

    /// Whether the query gives a number that a panel could draw.
    fn has_data(&self, query: &str) -> bool {
        let finite = |it: &Value| text(&it["value"][1]).parse::<f64>().unwrap().is_finite();
        each(&self.api("query", query)["result"]).any(finite)
    }
}

/// Work of every kind that the dashboard shows.
async fn load(server: &Client, round: usize) {
    let spin = ProbeRequest { spin_micros: 500, ..Default::default() };
    server.fork_join(batch("Probe", vec![spin; 20])).await.unwrap();
    let endless = ProbeRequest { spin_micros: 1_000_000, ..Default::default() };
    server.within(Duration::from_millis(20)).dispatch(job("Probe", endless)).await.unwrap_err();
    let new_map = grid(&[&".".repeat(round + 2)]);
    server.dispatch(job("FindPath", route((0, 0), (1, 0))).inline(&new_map)).await.unwrap();
    let counter = server.spawn(actor("Counter", "score", CounterProps::default())).await.unwrap();
    counter.tell(CounterMessage::default()).await.unwrap();
    counter.stop().await.unwrap();
}

/// The dashboard's queries as Grafana sends them when every variable is at "All".
fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&deployed("dashboard.json")).unwrap();
    let variables = || each(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query");
    let fill = |query: &str| {
        variables().fold(query.replace("$__rate_interval", "1m"), |query, variable| {
            query.replace(&format!("${}", text(&variable["name"])), text(&variable["allValue"]))
        })
    };
    let selectors = variables().map(|variable| {
        let arguments = text(&variable["query"]).strip_prefix("label_values(").unwrap();
        arguments.rsplit_once(',').unwrap().0
    });
    let targets = each(&dashboard["panels"]).flat_map(|panel| each(&panel["targets"]));
    targets.map(|target| text(&target["expr"])).chain(selectors).map(fill).collect()
}

#[tokio::test]
async fn prometheus_scrapes_a_loaded_server_and_every_query_has_data() {
    let server = Rig::start(2).await;
    let prometheus = Prometheus::scraping(server.admin_address());

    let mut empty = dashboard_queries();
    assert!(empty.len() > 20, "{empty:?}");
    let alerts = deployed("alerts.yaml");
    let words = alerts.split(|it: char| !it.is_alphanumeric() && it != '_');
    empty.extend(words.filter(|word| word.starts_with("actorpool_")).map(String::from));
    let late = r#"ALERTS{alertname="ActorpoolTicksLate", worker="Probe"}"#;
    empty.push(late.into());
    for round in 0.. {
        load(&server, round).await;
        empty.retain(|query| !prometheus.has_data(query));
        if empty.is_empty() {
            break;
        }
        assert!(round < 60, "these have no data: {empty:#?}");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    assert!(!prometheus.has_data(&late.replace("Probe", "FindPath")));

    for rule in each(&prometheus.api("rules", "")["groups"]).flat_map(|it| each(&it["rules"])) {
        assert_ne!(rule["health"], "err", "{rule}");
    }
    command("promtool check metrics").reading(server.admin("/metrics").await.1).run();
}

#[test]
fn every_alert_fires_for_its_own_cause_only() {
    command("promtool check rules --lint-fatal alerts.yaml").current_dir(DEPLOY).run();
    command("promtool test rules").arg(ALERT_TESTS).run();

    let (alerts, tests) = (deployed("alerts.yaml"), fs::read_to_string(ALERT_TESTS).unwrap());
    for (_, name) in alerts.lines().filter_map(|line| line.split_once("- alert: ")) {
        assert!(tests.contains(&format!("alertname={name:?}")), "{name} has no test");
    }
}
