tools:
  - name: query_logs
    description: Search application and system logs by text, service, severity and time range. Returns matching lines, newest first.
    category: Logs and traces
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        query: { type: string, description: Text to find such as an error message or request ID. }
        service: { type: string, description: Only lines from this service. }
        level: { type: string, enum: [debug, info, warn, error], description: Lowest severity to include. }
        since: { type: string, default: 1h, description: How far back to look such as 15m or 7d. }
        limit: { type: integer, minimum: 1, maximum: 1000, default: 100, description: Most lines to return. }
      required: [query]

  - name: get_trace
    description: Get a distributed trace as a tree of spans, showing how long one request spent in each service.
    category: Logs and traces
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        trace_id: { type: string, description: ID of the trace. }
      required: [trace_id]

  - name: list_metrics
    description: List the names, units and labels of the metrics that a service reports. Returns no data points.
    category: Metrics
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        service: { type: string, description: Service name. }
      required: [service]

  - name: query_metrics
    description: Evaluate a PromQL expression over a time range and return the time series.
    category: Metrics
    examples: [CPU usage of the web servers today, Error rate and latency over the past hour]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        expression: { type: string, description: PromQL expression. }
        range:
          type: object
          description: Time range to evaluate.
          properties:
            start: { type: string, format: date-time, description: Start of the range. }
            end: { type: string, format: date-time, description: End of the range. Defaults to now. }
          required: [start]
        step: { type: string, default: 1m, description: Interval between data points. }
      required: [expression, range]

  - name: list_alerts
    description: List alerts that are firing or recently resolved, with the rule and value that triggered each.
    category: Alerts
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        state: { type: string, enum: [firing, silenced, resolved], default: firing, description: Alert state. }
        service: { type: string, description: Only alerts for this service. }

  - name: create_alert_rule
    description: Create a rule that notifies a team when a metric crosses a threshold.
    category: Alerts
    inputSchema:
      type: object
      properties:
        name: { type: string, description: Rule name. }
        expression: { type: string, description: PromQL expression to watch. }
        condition:
          type: object
          description: When the rule fires.
          properties:
            operator: { type: string, enum: [above, below], description: Direction of the comparison. }
            threshold: { type: number, description: Value to compare with. }
            for_minutes: { type: integer, minimum: 0, description: How long the condition must hold. }
          required: [operator, threshold]
        team: { type: string, description: Team to notify. }
      required: [name, expression, condition, team]

  - name: silence_alert
    description: Suppress notifications from an alert rule for a set time. The rule is still evaluated.
    category: Alerts
    aliases: [mute, snooze]
    inputSchema:
      type: object
      properties:
        rule_id: { type: string, description: ID of the alert rule. }
        minutes: { type: integer, minimum: 1, description: Length of the silence. }
        reason: { type: string, description: Note for other responders. }
      required: [rule_id, minutes]

  - name: delete_alert_rule
    description: Permanently delete an alert rule and its history.
    category: Alerts
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        rule_id: { type: string, description: ID of the alert rule. }
      required: [rule_id]

  - name: get_on_call
    description: Get the primary and secondary on-call responders for a team, now or at a given time.
    category: On-call
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        team: { type: string, description: Team name. }
        at: { type: string, format: date-time, description: Time to look up. Defaults to now. }
      required: [team]

  - name: page_on_call
    description: Page a team's on-call responder by phone and push notification. Escalates if nobody acknowledges within five minutes.
    category: On-call
    tags: [incident-response]
    inputSchema:
      type: object
      properties:
        team: { type: string, description: Team to page. }
        summary: { type: string, maxLength: 200, description: What is wrong. }
        incident_id: { type: string, description: Related incident. }
      required: [team, summary]

  - name: list_incidents
    description: List open and past incidents with their severity, duration and affected services.
    category: Incidents
    tags: [incident-response]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        status: { type: string, enum: [open, resolved], description: Only incidents with this status. }
        since: { type: string, format: date, description: Earliest start date. }

  - name: create_incident
    description: Declare an incident for an outage or degraded service and start its timeline.
    category: Incidents
    tags: [incident-response]
    inputSchema:
      type: object
      properties:
        title: { type: string, description: Short statement of the impact. }
        severity: { type: string, enum: [sev1, sev2, sev3], description: Severity. The most serious is sev1. }
        services: { type: array, items: { type: string }, description: Affected services. }
      required: [title, severity]

  - name: resolve_incident
    description: Mark an incident as resolved and record its cause and fix.
    category: Incidents
    tags: [incident-response]
    inputSchema:
      type: object
      properties:
        incident_id: { type: string, description: ID of the incident. }
        resolution: { type: string, description: What went wrong and what fixed it. }
      required: [incident_id, resolution]
