# The deployments of `brs up`, on a work pool. Copy this file, put your job in it, and run:
#   prefect work-pool create brs --type process
#   prefect deploy --all
#   prefect worker start --pool brs
name: brs
pull: []  # The flows come from the installed package.

definitions:
  job: &job  # A job file's keys. A worker runs in a temporary folder, so paths must be absolute.
    name: churn
    data: [/srv/churn/exports/customers-*.csv]
    target: [churn]
    id: customer_id
  scoring: &scoring
    name: churn
    target: [churn]
    score:
      data: [/srv/churn/exports/current.csv]
      out: /srv/churn/scores.csv
  pool: &pool
    name: brs
    job_variables:
      env:
        BRS_HOME: /srv/churn/brs-home
        PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"  # For automations.yaml.

deployments:
  - name: churn
    entrypoint: brs.flows.retrain.retrain
    tags: [brs]
    work_pool: *pool
    concurrency_limit: 1
    parameters: {job: *job}
    schedules:
      - {cron: "0 6 * * 1", timezone: Europe/Paris}
    triggers:
      - name: New data for churn
        type: event
        expect: [brs.new-data]
        match: {prefect.resource.id: brs.job.churn}
        parameters: {data: "{{ event.payload.get('path', '') }}"}

  - name: churn
    entrypoint: brs.flows.score.score
    tags: [brs]
    work_pool: *pool
    concurrency_limit: 1
    parameters: {job: *scoring}
    schedules:
      - {cron: "0 7 * * *", timezone: Europe/Paris}
