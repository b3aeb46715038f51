global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: alignd
    authorization:
      credentials_file: /tmp/api-key
    static_configs:
      - targets: ["alignd:8000"]
