tools:
  - name: create_ticket
    description: Create a bug, task or feature request in a project. Returns the new ticket's key.
    category: Tickets
    aliases: [issue]
    inputSchema:
      type: object
      properties:
        project: { type: string, description: Project key such as OPS. }
        title: { type: string, description: One-line summary. }
        body: { type: string, description: Details in Markdown. }
        kind: { type: string, enum: [bug, task, feature], default: task, description: Kind of ticket. }
        priority: { type: string, enum: [low, normal, high, urgent], description: Initial priority. }
      required: [project, title]

  - name: get_ticket
    description: Get one ticket by its key, with its description, status, assignee and links. Comments are not included.
    category: Tickets
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key such as OPS-142. }
      required: [key]

  - name: list_tickets
    description: List tickets filtered by project, status, assignee or sprint, most recently updated first.
    category: Tickets
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        project: { type: string, description: Project key. }
        status: { type: string, enum: [todo, in_progress, in_review, done], description: Workflow status. }
        assignee: { type: string, format: email, description: Email address of the assignee. }
        sprint_id: { type: string, description: Only tickets in this sprint. }
        cursor: { type: string, description: Cursor from the previous page. }

  - name: search_tickets
    description: Full-text search over ticket titles, descriptions and comments, ranked by relevance.
    category: Tickets
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        query: { type: string, description: Words to search for. }
        include_done: { type: boolean, default: true, description: Include finished tickets. }
      required: [query]

  - name: update_ticket
    description: Edit a ticket's title, description, priority, labels or due date. Fields left out are unchanged.
    category: Tickets
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        fields:
          type: object
          description: Fields to change.
          properties:
            title: { type: string, description: New summary. }
            body: { type: string, description: New details in Markdown. }
            priority: { type: string, enum: [low, normal, high, urgent], description: New priority. }
            labels: { type: array, items: { type: string }, description: Replaces all current labels. }
            due: { type: string, format: date, description: New due date. }
      required: [key, fields]

  - name: transition_ticket
    description: Move a ticket to another workflow status.
    category: Tickets
    examples: [Close this ticket, Reopen the bug]
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        status: { type: string, enum: [todo, in_progress, in_review, done], description: Status to move to. }
      required: [key, status]

  - name: assign_ticket
    description: Set or clear the person responsible for a ticket.
    category: Tickets
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        assignee: { type: string, format: email, description: Email address of the new assignee. Omit to unassign. }
      required: [key]

  - name: link_tickets
    description: Record a relationship between two tickets.
    category: Tickets
    inputSchema:
      type: object
      properties:
        from: { type: string, description: Key of the first ticket. }
        relation: { type: string, enum: [blocks, duplicates, relates_to], description: How the first relates to the second. }
        to: { type: string, description: Key of the second ticket. }
      required: [from, relation, to]

  - name: delete_ticket
    description: Permanently delete a ticket with its comments and attachments. To close one, use transition_ticket.
    category: Tickets
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
      required: [key]

  - name: add_comment
    description: Add a comment to a ticket and notify its watchers.
    category: Tickets
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        body: { type: string, description: Comment in Markdown. }
        internal: { type: boolean, default: false, description: Hide the comment from external reporters. }
      required: [key, body]

  - name: list_comments
    description: List the comments on a ticket, oldest first.
    category: Tickets
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
      required: [key]

  - name: add_attachment
    description: Attach a file of up to 25 MB to a ticket.
    category: Tickets
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        filename: { type: string, description: File name with its extension. }
        content: { type: string, description: File content in base64. }
      required: [key, filename, content]

  - name: log_work
    description: Record time spent on a ticket.
    category: Planning
    aliases: [timesheet]
    inputSchema:
      type: object
      properties:
        key: { type: string, description: Ticket key. }
        minutes: { type: integer, minimum: 1, description: Time spent. }
        date: { type: string, format: date, description: Day of the work. Defaults to today. }
      required: [key, minutes]

  - name: list_projects
    description: List the projects that you can access, with their keys and leads.
    category: Planning
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        include_archived: { type: boolean, default: false, description: Include archived projects. }

  - name: list_sprints
    description: List a project's sprints with their dates, goal and completed story points.
    category: Planning
    tags: [agile]
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        project: { type: string, description: Project key. }
        state: { type: string, enum: [future, active, closed], description: Only sprints in this state. }
      required: [project]

  - name: move_to_sprint
    description: Move tickets from the backlog or another sprint into a sprint.
    category: Planning
    tags: [agile]
    requires: [list_sprints]
    inputSchema:
      type: object
      properties:
        sprint_id: { type: string, description: ID of the destination sprint. }
        keys: { type: array, items: { type: string }, minItems: 1, maxItems: 50, description: Ticket keys. }
      required: [sprint_id, keys]
