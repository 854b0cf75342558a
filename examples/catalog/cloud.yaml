tools:
  - name: list_instances
    description: List virtual machines with their ID, name, state, size and IP addresses.
    category: Compute
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        region: { type: string, description: Region to list. Defaults to all regions. }
        state: { type: string, enum: [pending, running, stopped], description: Only instances in this state. }
        labels: { type: object, additionalProperties: { type: string }, description: Labels that must all match. }

  - name: get_instance
    description: Get the full configuration of one virtual machine, including its image, attached disks and network interfaces.
    category: Compute
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance. }
      required: [instance_id]

  - name: create_instance
    description: Launch a new virtual machine from an image. Billing begins once it is running.
    category: Compute
    tags: [provisioning]
    inputSchema:
      type: object
      properties:
        name: { type: string, description: Hostname of the new instance. }
        region: { type: string, description: Region to launch in. }
        image: { type: string, description: Operating system image such as debian-12. }
        size: { type: string, enum: [small, medium, large, xlarge], description: CPU and memory class. }
        boot_disk:
          type: object
          description: Boot disk settings.
          properties:
            size_gb: { type: integer, minimum: 10, description: Capacity in gigabytes. }
            kind: { type: string, enum: [ssd, hdd], description: Storage medium. }
      required: [name, region, image, size]

  - name: start_instance
    description: Power on a stopped virtual machine.
    category: Compute
    annotations: { destructiveHint: false, idempotentHint: true }
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance to start. }
      required: [instance_id]

  - name: stop_instance
    description: Shut down a running virtual machine. Its disks are kept and compute charges stop.
    category: Compute
    annotations: { idempotentHint: true }
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance to stop. }
        force: { type: boolean, default: false, description: Cut power without waiting for the operating system. }
      required: [instance_id]

  - name: restart_instance
    description: Reboot a virtual machine. The server keeps its disks and IP addresses and is unavailable for about a minute.
    category: Compute
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance to restart. }
        mode: { type: string, enum: [soft, hard], default: soft, description: Use hard when the machine is unresponsive. }
      required: [instance_id]

  - name: resize_instance
    description: Change the CPU and memory of a virtual machine. The instance must be stopped first.
    category: Compute
    requires: [stop_instance]
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance to resize. }
        size: { type: string, enum: [small, medium, large, xlarge], description: New CPU and memory class. }
      required: [instance_id, size]

  - name: delete_instance
    description: Permanently delete a virtual machine and release its IP addresses.
    category: Compute
    aliases: [terminate, decommission]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        instance_id: { type: string, description: ID of the instance to delete. }
        keep_disks: { type: boolean, default: false, description: Detach the disks instead of deleting them. }
      required: [instance_id]

  - name: list_buckets
    description: List storage buckets with their region, total size and whether they allow public access.
    category: Storage
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        region: { type: string, description: Only buckets in this region. }

  - name: create_bucket
    description: Create an object storage bucket. New buckets are private.
    category: Storage
    tags: [provisioning]
    inputSchema:
      type: object
      properties:
        name: { type: string, pattern: "^[a-z0-9-]{3,63}$", description: Globally unique bucket name. }
        region: { type: string, description: Region that holds the data. }
        storage_class: { type: string, enum: [standard, infrequent, archive], description: Default class for new objects. }
      required: [name, region]

  - name: list_objects
    description: List the objects in a bucket with their key, size and last modified time.
    category: Storage
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        bucket: { type: string, description: Bucket name. }
        prefix: { type: string, description: Only keys that begin with this path. }
        cursor: { type: string, description: Cursor from the previous page. }
      required: [bucket]

  - name: create_signed_url
    description: Generate a time-limited URL that lets anyone download or upload one object without credentials.
    category: Storage
    aliases: [presigned URL]
    inputSchema:
      type: object
      properties:
        bucket: { type: string, description: Bucket name. }
        key: { type: string, description: Object key. }
        method: { type: string, enum: [GET, PUT], default: GET, description: GET downloads and PUT uploads. }
        expires_in: { type: integer, minimum: 1, maximum: 604800, description: Lifetime in seconds. }
      required: [bucket, key]

  - name: delete_object
    description: Delete one object from a storage bucket.
    category: Storage
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        bucket: { type: string, description: Bucket name. }
        key: { type: string, description: Key of the object to delete. }
      required: [bucket, key]

  - name: delete_bucket
    description: Delete a storage bucket. Fails if it still holds objects, unless force is set.
    category: Storage
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        bucket: { type: string, description: Bucket name. }
        force: { type: boolean, default: false, description: Also delete everything in it. }
      required: [bucket]

  - name: list_dns_records
    description: List the DNS records in a zone with their type, values and TTL.
    category: Networking
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        zone: { type: string, description: Domain name such as example.com. }
        type: { type: string, enum: [A, AAAA, CNAME, MX, TXT], description: Only records of this type. }
      required: [zone]

  - name: upsert_dns_record
    description: Create a DNS record, or replace the values of an existing record with the same name and type.
    category: Networking
    examples: [Point www.example.com at a new address, Add a TXT record to verify the domain]
    annotations: { idempotentHint: true }
    inputSchema:
      type: object
      properties:
        zone: { type: string, description: Domain name such as example.com. }
        name: { type: string, description: Record name within the zone. }
        type: { type: string, enum: [A, AAAA, CNAME, MX, TXT], description: Record type. }
        values: { type: array, items: { type: string }, minItems: 1, description: Addresses or other record data. }
        ttl: { type: integer, default: 300, description: Seconds that resolvers may cache the record. }
      required: [zone, name, type, values]

  - name: delete_dns_record
    description: Remove a DNS record from a zone. Resolvers may keep serving it until its TTL expires.
    category: Networking
    requires: [list_dns_records]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        zone: { type: string, description: Domain name such as example.com. }
        record_id: { type: string, description: ID of the record to remove. }
      required: [zone, record_id]

  - name: list_load_balancers
    description: List load balancers with their public address, listeners and the health of each backend target.
    category: Networking
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        region: { type: string, description: Only load balancers in this region. }

  - name: register_target
    description: Add an instance to a load balancer. It receives traffic once it passes health checks.
    category: Networking
    inputSchema:
      type: object
      properties:
        load_balancer_id: { type: string, description: ID of the load balancer. }
        instance_id: { type: string, description: Instance to add. }
        port: { type: integer, minimum: 1, maximum: 65535, description: Port that the instance listens on. }
      required: [load_balancer_id, instance_id, port]

  - name: deregister_target
    description: Remove an instance from a load balancer after its open connections finish. The instance keeps running.
    category: Networking
    aliases: [drain]
    inputSchema:
      type: object
      properties:
        load_balancer_id: { type: string, description: ID of the load balancer. }
        instance_id: { type: string, description: Instance to remove. }
        timeout_seconds: { type: integer, default: 120, description: Longest wait for open connections. }
      required: [load_balancer_id, instance_id]

  - name: list_deployments
    description: List Kubernetes deployments with their container image, ready replicas and rollout status.
    category: Kubernetes
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        cluster: { type: string, description: Cluster name. }
        namespace: { type: string, description: Namespace to list. Defaults to all namespaces. }
      required: [cluster]

  - name: scale_deployment
    description: Set the number of pod replicas in a Kubernetes deployment.
    category: Kubernetes
    annotations: { idempotentHint: true }
    inputSchema:
      type: object
      properties:
        cluster: { type: string, description: Cluster name. }
        namespace: { type: string, default: default, description: Namespace of the deployment. }
        name: { type: string, description: Deployment name. }
        replicas: { type: integer, minimum: 0, description: Desired replica count. }
      required: [cluster, name, replicas]

  - name: restart_deployment
    description: Trigger a rolling restart of a Kubernetes deployment, replacing its pods one at a time with no downtime.
    category: Kubernetes
    inputSchema:
      type: object
      properties:
        cluster: { type: string, description: Cluster name. }
        namespace: { type: string, default: default, description: Namespace of the deployment. }
        name: { type: string, description: Deployment name. }
      required: [cluster, name]

  - name: rollback_deployment
    description: Return a Kubernetes deployment to an earlier revision.
    category: Kubernetes
    tags: [release]
    inputSchema:
      type: object
      properties:
        cluster: { type: string, description: Cluster name. }
        namespace: { type: string, default: default, description: Namespace of the deployment. }
        name: { type: string, description: Deployment name. }
        revision: { type: integer, minimum: 1, description: Revision to return to. Defaults to the previous one. }
      required: [cluster, name]
