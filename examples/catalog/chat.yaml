tools:
  - name: send_message
    description: Post a message to a channel, or reply in a thread.
    category: Messages
    examples: [Let the team know that the release is out]
    inputSchema:
      type: object
      properties:
        channel: { type: string, description: Channel name or ID. }
        text: { type: string, description: Message text in Markdown. }
        thread_id: { type: string, description: ID of the message to reply under. }
      required: [channel, text]

  - name: send_direct_message
    description: Send a private message to one person.
    category: Messages
    aliases: [DM]
    requires: [find_user]
    inputSchema:
      type: object
      properties:
        user_id: { type: string, description: ID of the recipient. }
        text: { type: string, description: Message text in Markdown. }
      required: [user_id, text]

  - name: schedule_message
    description: Queue a message to be posted to a channel at a later time.
    category: Messages
    inputSchema:
      type: object
      properties:
        channel: { type: string, description: Channel name or ID. }
        text: { type: string, description: Message text in Markdown. }
        send_at: { type: string, format: date-time, description: When to post it. }
      required: [channel, text, send_at]

  - name: edit_message
    description: Replace the text of a message that you sent.
    category: Messages
    inputSchema:
      type: object
      properties:
        message_id: { type: string, description: ID of the message. }
        text: { type: string, description: New text. }
      required: [message_id, text]

  - name: delete_message
    description: Delete a message for everyone in the conversation.
    category: Messages
    annotations: { destructiveHint: true }
    inputSchema:
      type: object
      properties:
        message_id: { type: string, description: ID of the message. }
      required: [message_id]

  - name: search_messages
    description: Search messages by keyword across every channel and direct conversation that you can read.
    category: Messages
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        query: { type: string, description: Words to search for. }
        from_user_id: { type: string, description: Only messages by this person. }
        after: { type: string, format: date, description: Only messages after this date. }
      required: [query]

  - name: get_thread
    description: Get a message and all of its replies.
    category: Messages
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        thread_id: { type: string, description: ID of the first message in the thread. }
      required: [thread_id]

  - name: upload_file
    description: Upload a file and share it in a channel.
    category: Messages
    inputSchema:
      type: object
      properties:
        channel: { type: string, description: Channel name or ID. }
        filename: { type: string, description: File name with its extension. }
        content: { type: string, description: File content in base64. }
        caption: { type: string, description: Text shown with the file. }
      required: [channel, filename, content]

  - name: get_channel_history
    description: Read the most recent messages in a channel. Thread replies are not included.
    category: Channels
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        channel: { type: string, description: Channel name or ID. }
        since: { type: string, format: date-time, description: Only messages after this time. }
        limit: { type: integer, minimum: 1, maximum: 200, default: 50, description: Most messages to return. }
      required: [channel]

  - name: list_channels
    description: List the channels in the workspace with their topic and member count.
    category: Channels
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        joined_only: { type: boolean, default: false, description: Only channels that you belong to. }

  - name: create_channel
    description: Create a public or private channel with you as its only member.
    category: Channels
    inputSchema:
      type: object
      properties:
        name: { type: string, pattern: "^[a-z0-9-]{1,80}$", description: Channel name without the leading hash. }
        visibility: { type: string, enum: [public, private], default: public, description: Who can find and join it. }
        topic: { type: string, description: What the channel is for. }
      required: [name]

  - name: invite_to_channel
    description: Add people to an existing channel.
    category: Channels
    requires: [find_user]
    inputSchema:
      type: object
      properties:
        channel: { type: string, description: Channel name or ID. }
        user_ids: { type: array, items: { type: string }, minItems: 1, description: IDs of the people to add. }
      required: [channel, user_ids]

  - name: find_user
    description: Look up a workspace member by name or email address. Returns their ID, job title, time zone and presence.
    category: People
    annotations: { readOnlyHint: true }
    inputSchema:
      type: object
      properties:
        query: { type: string, description: Part of a name or an address such as ops@example.com. }
      required: [query]

  - name: set_status
    description: Set the status shown beside your name, and optionally pause your notifications.
    category: People
    inputSchema:
      type: object
      properties:
        text: { type: string, maxLength: 100, description: Status text. An empty string clears it. }
        do_not_disturb: { type: boolean, default: false, description: Pause notifications while the status lasts. }
        expires_at: { type: string, format: date-time, description: When the status clears itself. }
      required: [text]
