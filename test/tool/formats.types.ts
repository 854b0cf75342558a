/** Each format against its provider's SDK. Checked by `npm run typecheck`, and never run. */
import type Anthropic from '@anthropic-ai/sdk'
import type { Tool as BedrockTool } from '@aws-sdk/client-bedrock-runtime'
import type { FunctionDeclaration } from '@google/genai'
import type { Tool as McpTool } from '@modelcontextprotocol/client'
import type OpenAI from 'openai'
import type { Definitions } from 'toolsift'

declare const definitions: Definitions

definitions.mcp satisfies McpTool
definitions['openai-chat'] satisfies OpenAI.ChatCompletionTool
definitions['openai-responses'] satisfies OpenAI.Responses.Tool
definitions.anthropic satisfies Anthropic.Tool
definitions.bedrock satisfies BedrockTool
definitions.gemini satisfies FunctionDeclaration
// Every field of Gemini's type is optional, so a misspelt one would pass the line above.
declare const geminiField: keyof Definitions['gemini']
geminiField satisfies keyof FunctionDeclaration
