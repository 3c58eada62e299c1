use actorpool_e2e::{Authority, Guarded, Identity, TOKEN};

use crate::run::*;

fn call(server: &Guarded, authority: &Authority, identity: &Identity) -> Ctl {
    let mut ctl = Ctl::program(BINARY, &server.target(), &["call", "Step", r#"{"value": 4}"#]);
    ctl.0.env("ACTORPOOLCTL_TLS_CA", authority.ca());
    ctl.0.arg("--tls-cert").arg(&identity.cert).arg("--tls-key").arg(&identity.key);
    ctl
}

#[tokio::test]
async fn it_gets_in_with_the_right_credentials_and_is_told_what_is_wrong_with_others() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let (server, good) = (Guarded::by(&ours), ours.issue("game"));
    let run = async |authority, identity: &Identity, options: &[&str]| {
        let mut ctl = call(&server, authority, identity);
        ctl.0.args(options);
        ctl.run().await
    };
    let (token, file) = (["--token", TOKEN], ours.write("own", format!("{TOKEN}\r\n")));
    let file = ["--token-file", file.to_str().unwrap()];
    assert_eq!(echoes(&run(&ours, &good, &token).await.ok()), [Some(4)]);
    assert_eq!(echoes(&run(&ours, &good, &file).await.ok()), [Some(4)]);

    run(&ours, &good, &[]).await.fails(2, "UNAUTHENTICATED: this server needs a token");
    run(&ours, &good, &["--token", "wrong"]).await.fails(2, "the token is not one");
    run(&ours, &good, &[token, file].concat()).await.fails(2, "not both");
    run(&ours, &foreign.issue("game"), &token).await.fails(2, "authority it does not trust");
    run(&ours, &ours.expired("game"), &token).await.fails(2, "has expired");
    run(&foreign, &good, &token).await.fails(2, "no authority that we trust");
    run(&ours, &good, &["--tls-server-name", "other"]).await.fails(2, "for another name");
}

#[tokio::test]
async fn tls_alone_trusts_the_systems_authorities() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let server = Guarded::with(&ours, |it| it.tls_client_ca = None);
    let run = async |system: &Authority| {
        let mut ctl = Ctl::program(BINARY, &server.target(), &["workers", "--tls"]);
        ctl.0.env("SSL_CERT_FILE", system.ca()).env("ACTORPOOLCTL_TOKEN", TOKEN);
        ctl.run().await
    };
    assert!(run(&ours).await.ok().contains("Step"));
    run(&foreign).await.fails(2, "no authority that we trust");
}

#[tokio::test]
async fn every_authority_counts_in_files_that_were_joined_with_their_byte_order_marks() {
    let (ours, foreign) = (Authority::named("ours"), Authority::named("foreign"));
    let server = Guarded::with(&ours, |it| it.tls_client_ca = None);
    let marked = |it: &Authority| format!("\u{feff}{}", std::fs::read_to_string(it.ca()).unwrap());
    let mut ctl = Ctl::program(BINARY, &server.target(), &["workers", "--token", TOKEN]);
    ctl.0.arg("--tls-ca").arg(ours.write("both.pem", marked(&foreign) + &marked(&ours)));
    assert!(ctl.run().await.ok().contains("Step"));
}

#[tokio::test]
async fn help_does_not_show_the_token() {
    let mut ctl = Ctl::program(BINARY, "localhost:1", &["--help"]);
    ctl.0.env("ACTORPOOLCTL_TOKEN", TOKEN);
    let help = ctl.run().await.ok();
    assert!(help.contains("ACTORPOOLCTL_TOKEN") && !help.contains(TOKEN), "{help}");
}
