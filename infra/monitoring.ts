import { Duration, Stack } from 'aws-cdk-lib'
import { Dashboard, GraphWidget, Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch'
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions'
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns'
import { Construct } from 'constructs'
import { METRIC_NAMESPACE, type MetricName } from '../src/aws/settings.js'
import type { CallEndpoint } from './call-endpoint.js'
import type { CatalogBuilder } from './catalog-builder.js'
import type { SearchEndpoint } from './search-endpoint.js'

interface MonitoringProps {
  search: SearchEndpoint
  call?: CallEndpoint
  builder?: CatalogBuilder
  topic?: ITopic
}

/** Alarms to a topic, and a dashboard. */
export class Monitoring extends Construct {
  readonly topic: ITopic
  private readonly dashboard = new Dashboard(this, 'Dashboard')

  constructor(scope: Construct, id: string, { search, call, builder, topic }: MonitoringProps) {
    super(scope, id)
    this.topic = topic ?? this.addTopic()
    this.watchSearch(search)
    if (call) this.watchCalls(call)
    if (builder) this.watchBuilder(builder)
  }

  private watchSearch({ httpApi, function: fn }: SearchEndpoint): void {
    const errors = httpApi.metricServerError()
    const degraded = this.metric('Degraded')
    this.alarm('ServerErrors', errors, 'The API answered 5xx. See the search function’s log.')
    this.alarm('Throttles', fn.metricThrottles(), 'Searches met Lambda’s concurrency quota.')
    // One slow check of the store is normal, so it takes two periods.
    this.alarm('Degraded', degraded, 'Answers are degraded. The log’s "degraded" says why.', 2)
    this.graphs({
      Requests: [httpApi.metricCount({ statistic: 'Sum' }), httpApi.metricClientError(), errors],
      Latency: ['p50', 'p99'].map((statistic) => httpApi.metricLatency({ statistic })),
      Answers: [degraded, this.metric('NoMatch')],
      Instances: [fn.metric('ConcurrentExecutions', { statistic: 'Maximum' })],
    })
  }

  private watchCalls({ function: fn }: CallEndpoint): void {
    this.alarm('CallThrottles', fn.metricThrottles(), 'Calls met Lambda’s concurrency quota.')
    this.graphs({
      Calls: [this.metric('Calls'), this.metric('CallsFailed')],
      'Call time': ['p50', 'p99'].map((statistic) => fn.metricDuration({ statistic })),
    })
  }

  private watchBuilder({ failures, function: fn }: CatalogBuilder): void {
    const failed = failures.metricNumberOfMessagesSent()
    const down = this.metric('SourcesDown', 'Maximum')
    this.alarm('BuildFailed', failed, 'A build failed. The last good catalog is still served.')
    this.alarm('SourcesDown', down, 'A live source is down, and keeps its previous tools.')
    this.graphs({
      Builds: [fn.metricInvocations(), fn.metricErrors(), down],
      Catalog: [this.metric('Tools', 'Maximum'), this.metric('Embedded')],
    })
  }

  private addTopic(): Topic {
    const topic = new Topic(this, 'Alarms', { enforceSSL: true })
    // The policy that enforces TLS replaces the default one, which let alarms publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    )
    return topic
  }

  private metric(metricName: MetricName, statistic = 'Sum'): Metric {
    const dimensionsMap = { Stack: Stack.of(this).stackName }
    return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, statistic })
  }

  private alarm(id: string, metric: Metric, alarmDescription: string, evaluationPeriods = 1): void {
    metric
      .with({ period: Duration.minutes(5) })
      .createAlarm(this, id, {
        alarmDescription,
        threshold: 1,
        evaluationPeriods,
        treatMissingData: TreatMissingData.NOT_BREACHING,
      })
      .addAlarmAction(new SnsAction(this.topic))
  }

  private graphs(row: Record<string, Metric[]>): void {
    this.dashboard.addWidgets(
      ...Object.entries(row).map(([title, left]) => new GraphWidget({ title, left })),
    )
  }
}
