global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: actorpool
    # Every address of the name is a replica.
    dns_sd_configs:
      - { names: [actorpool], type: A, port: 9464, refresh_interval: 5s }
