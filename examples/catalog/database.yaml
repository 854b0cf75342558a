tools:
  - name: postgres_query
    description: Run a read-only SQL query against a PostgreSQL database and return the rows.
    category: PostgreSQL
    tags: [sql]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        sql: { type: string, description: A SELECT statement with $1-style placeholders. }
        params: { type: array, items: { type: string }, description: Values for the placeholders. }
      required: [database, sql]

  - name: postgres_execute
    description: Run an INSERT, UPDATE, DELETE or schema change on a PostgreSQL database in one transaction. Returns the number of affected rows.
    category: PostgreSQL
    tags: [sql]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        sql: { type: string, description: The statement with $1-style placeholders. }
        params: { type: array, items: { type: string }, description: Values for the placeholders. }
      required: [database, sql]

  - name: postgres_list_tables
    description: List the tables and views in a PostgreSQL schema with their estimated row count and size on disk.
    category: PostgreSQL
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        schema: { type: string, default: public, description: Schema to list. }
      required: [database]

  - name: postgres_describe_table
    description: Show the columns, types, indexes and foreign keys of a PostgreSQL table.
    category: PostgreSQL
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        table: { type: string, description: Table name with an optional schema prefix. }
      required: [database, table]

  - name: postgres_explain
    description: Show the execution plan and estimated cost of a PostgreSQL query without running it.
    category: PostgreSQL
    tags: [sql, performance]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        sql: { type: string, description: Statement to plan. }
        format: { type: string, enum: [text, json], default: text, description: Output format. }
      required: [database, sql]

  - name: mysql_query
    description: Run a read-only SQL query against a MySQL database and return the rows.
    category: MySQL
    tags: [sql]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        sql: { type: string, description: A SELECT statement with question marks as placeholders. }
        params: { type: array, items: { type: string }, description: Values for the placeholders. }
      required: [database, sql]

  - name: mysql_execute
    description: Run an INSERT, UPDATE, DELETE or schema change on a MySQL database. Returns the number of affected rows.
    category: MySQL
    tags: [sql]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        sql: { type: string, description: The statement with question marks as placeholders. }
        params: { type: array, items: { type: string }, description: Values for the placeholders. }
      required: [database, sql]

  - name: mysql_list_tables
    description: List the tables and views in a MySQL database with their storage engine and estimated row count.
    category: MySQL
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
      required: [database]

  - name: mysql_describe_table
    description: Show the columns, types, indexes and foreign keys of a MySQL table.
    category: MySQL
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        table: { type: string, description: Table name. }
      required: [database, table]

  - name: create_backup
    description: Take an on-demand backup of a PostgreSQL or MySQL database while it stays online.
    category: Backups
    aliases: [dump]
    annotations: { destructiveHint: false }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        retention_days: { type: integer, minimum: 1, default: 30, description: Days to keep the backup. }
      required: [database]

  - name: list_backups
    description: List the automatic and on-demand backups of a database with their time, size and status.
    category: Backups
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        database: { type: string, description: Database name. }
        kind: { type: string, enum: [automatic, on_demand], description: Only backups of this kind. }
      required: [database]

  - name: restore_backup
    description: Restore a database from a backup, overwriting all data in the target.
    category: Backups
    requires: [list_backups]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        backup_id: { type: string, description: ID of the backup. }
        target_database: { type: string, description: Database to overwrite. It is created if missing. }
      required: [backup_id, target_database]

  - name: redis_get
    description: Read the value and remaining time to live of a key in the Redis cache.
    category: Cache
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Key to read. }
      required: [key]

  - name: redis_set
    description: Store a value under a key in the Redis cache, with an optional expiry.
    category: Cache
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Key to write. }
        value: { type: string, description: Value to store. }
        ttl_seconds: { type: integer, minimum: 1, description: Seconds until the key expires. }
      required: [key, value]

  - name: redis_delete
    description: Delete specific keys from the Redis cache.
    category: Cache
    aliases: [invalidate, evict]
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        keys: { type: array, items: { type: string }, minItems: 1, description: Keys to delete. }
      required: [keys]

  - name: redis_flush
    description: Remove every key from a Redis database. Expect extra load on the origin while the cache refills.
    category: Cache
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        db: { type: integer, minimum: 0, maximum: 15, description: Number of the logical database. }
      required: [db]
