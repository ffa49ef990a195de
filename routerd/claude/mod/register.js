// Passes Claude Code's events to the daemon and applies its replies. It decides nothing.
// events.py describes what is sent. A note waits in the outbox; a question takes the outbox with it.

import { socket, wake } from './installation.js'

const DEADLINE_MS = 400 // the most that a broken daemon may add to a turn
const WAKE_EVERY_MS = 10_000
const RETRY_MS = 1500 // long enough for a daemon that was woken to be listening
const OUTBOX_LIMIT = 500
const TEXT_LIMIT = 16_000
const REFUSAL_MS = 50 // a refusal's stream ends at once; one that goes on is an answer or a retry
const MAX_API_ERRORS = 2 // one may be a blip, and falling back rewrites the cache
const MAY_STEER = /#!|!noroute/i
const MODEL_SET = /^<local-command-stdout>Set model to `([^`]+)`/

const client = { launch: crypto.randomUUID() }
const turns = new Map() // by turn id: its text, and the daemon's latest reply
const apiErrors = new Map() // by agent id, in the request under way
const effortsNamed = new Set() // the ids of Agent calls that name an effort
let outbox = []
let serial = 0
let session = ''
let adopted = null // --continue adopts the last routed model as the session's own
let planning = false
let silent = false // the daemon has failed, so nothing more waits for it until the next prompt
let told = false
let wokenAt = 0
let off = false // `routerctl run` and `chat --once` have chosen the route, and record the turn themselves
let marks = true // whether the daemon may rewrite a prompt that has no tag

const clip = (text = '', limit = TEXT_LIMIT) =>
  text.length > limit ? `${text.slice(0, limit / 2)}\n${text.slice(-limit / 2)}` : text

const stamp = (type, fields) => ({ type, session, n: ++serial, at: Date.now() / 1000, ...fields })

function note(type, fields) {
  if (outbox.push(stamp(type, fields)) > OUTBOX_LIMIT) outbox.shift()
}

async function send($, question) {
  if (off) return {}
  const notes = outbox.slice()
  const body = JSON.stringify({ client, notes, question })
  try {
    const init = { method: 'POST', socketPath: socket, timeoutMs: DEADLINE_MS, body }
    const reply = JSON.parse((await $.http.fetch('http://routerd/mod', init)).text)
    if (reply.launch !== client.launch) throw new Error('not a reply from routerd')
    outbox = outbox.filter(each => !notes.includes(each))
    silent = false
    wokenAt = 0
    marks = Boolean(reply.marks)
    for (const line of reply.say ?? []) $.ui.log(line)
    return reply
  } catch {
    if (Date.now() - wokenAt > WAKE_EVERY_MS) {
      wokenAt = Date.now()
      $.process.run(wake).catch(() => {})
    }
    return null
  }
}

async function ask($, type, fields) {
  const reply = silent ? null : await send($, stamp(type, fields))
  silent = !reply
  if (reply) told = false
  return reply
}

async function flush($) {
  if (!silent) silent = !(await send($))
}

// Settings can hold keys, so only these few leave the client.
async function describeClient($) {
  const [variables, settings, model, level, subagent, haiku, sonnet, opus, gateway, disabled] = await Promise.all([
    $.process.hookEnv(),
    $.settings.read(),
    $.env.get('ANTHROPIC_MODEL'),
    $.env.get('CLAUDE_CODE_EFFORT_LEVEL'),
    $.env.get('CLAUDE_CODE_SUBAGENT_MODEL'),
    $.env.get('ANTHROPIC_DEFAULT_HAIKU_MODEL'),
    $.env.get('ANTHROPIC_DEFAULT_SONNET_MODEL'),
    $.env.get('ANTHROPIC_DEFAULT_OPUS_MODEL'),
    $.env.get('ROUTERD_GATEWAY'),
    $.env.get('ROUTERD_OFF'),
  ])
  off = Boolean(disabled)
  // Quiets the command hooks. It is a process id so that a client started from this one does not take it for its own.
  await $.env.set('ROUTERD_MOD', variables.CLAUDE_PID)
  Object.assign(client, {
    pid: Number(variables.CLAUDE_PID),
    default_model: model || settings.model,
    available_models: settings.availableModels,
    max_effort: settings.maxEffortLevel,
    effort_variable: level?.toLowerCase(),
    subagent_model: subagent,
    aliases: { haiku, sonnet, opus },
    gateway: Boolean(gateway),
  })
}

// The client asks for a second opinion itself, so that no key reaches the daemon.
async function consult($, { source, body, url, seconds }) {
  const timeoutMs = Math.ceil(seconds * 1000)
  if (source === 'haiku') return (await $.model.complete({ model: 'haiku', prompt: body, timeoutMs })).text ?? ''
  const key = await $.env.get('MORPH_API_KEY')
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' }
  return key ? clip((await $.http.fetch(url, { method: 'POST', headers, body, timeoutMs, redirect: 'manual' })).text) : ''
}

async function openTurn($, e, turn) {
  const agent = e.agentId
  const [cwd, totals, info, recent] = await Promise.all([
    $.session.cwd(),
    $.session.usage(),
    $.session.info(),
    agent ? [] : $.session.messages({ last: 20 }),
  ])
  const fields = {
    ...{ turn: e.turnId, agent, text: turn.text, own: own(e), cwd, totals, adopted, session_agent: info.agentType },
    planning,
    previous_reply: clip(recent.findLast(message => message.role === 'assistant' && message.text)?.text, 4000),
  }
  turn.reply = await ask($, 'turn', fields)
  if (turn.reply?.consult) {
    const opinion = await consult($, turn.reply.consult).catch(() => '')
    turn.reply = await ask($, 'turn', { ...fields, opinion })
  }
  if (turn.reply?.route || off) return
  note('turn', { ...fields, missed: true })
  if (!told) $.ui.log("routing is off: the daemon did not answer, so your own model does. See `routerctl doctor`.")
  told = true
}

const own = e => ({ model: e.model, effort: typeof e.effort === 'string' ? e.effort : null })

function routed(e, route) {
  if (!route) return e.model === adopted?.to_model && !off ? { ...e, model: adopted.from_model } : e
  return { ...e, model: route.model, ...(route.effort && { effort: route.effort }) }
}

// Relays a response, or returns null, having shown nothing, if the API would not give one. Forwarding a
// refusal would start the client's own fallback to an older model (2.1.358).
async function* unlessRefused($, stream, agent, signal) {
  let item = await stream.next()
  while (!item.done && item.value.kind === 'engine') {
    // A rate limit or an overload is retried inside the stream for minutes, and looking ahead would start a retry.
    const following = apiErrors.has(agent) ? null : stream.next()
    const soon = following && (await Promise.race([following, $.clock.sleep(REFUSAL_MS)]))
    if (soon?.done && !soon.value.stopReason && !signal.aborted) return null
    yield item.value
    if (!following && apiErrors.get(agent) >= MAX_API_ERRORS) {
      await stream.return()
      return null
    }
    item = await (following ?? stream.next())
  }
  for (; !item.done; item = await stream.next()) yield item.value
  return item.value
}

export function register(on) {
  on('classic.SessionStart', async ($, e, next) => {
    const previous = session
    session = e.session_id
    if (e.source !== 'compact') {
      await describeClient($)
      // The terminal client resumes before it loads a mod, so no PostModelSwitch tells of the adoption (2.1.358).
      const model = previous || e.source === 'startup' ? null : await $.session.model()
      note('start', {
        ...{ source: e.source, cwd: e.cwd, previous, model, context_tokens: e.context_tokens },
        ...{ idle_seconds: e.seconds_since_last_response, cache_expired: e.prompt_cache_likely_expired },
      })
      send($)
    }
    return next(e)
  })

  on('session.start', async ($, e, next) => {
    if (!client.pid) await describeClient($) // loaded into a session that had already started
    session ||= await $.session.id()
    await $.command.register({
      name: 'route',
      description: 'Show the last routing decision, or steer routing',
      argumentHint: '[auto | off | good | bad | model/effort]',
      immediate: true,
    })
    return next(e)
  })

  on('command.run', { command: 'route' }, async ($, e) => {
    const reply = await send($, stamp('command', { args: e.args, cwd: await $.session.cwd() }))
    const why = off ? 'ROUTERD_OFF is set, as by `chat --once`' : 'the daemon did not answer. See `routerctl doctor`'
    return { text: reply?.text ?? `Routing is off: ${why}.`, isTextDisplayOnly: true }
  })

  on('command.run', async ($, e, next) => {
    const tagged = MAY_STEER.test(e.args) && (await ask($, 'arguments', { text: e.args, origin: e.origin.kind }))
    const result = await next({ ...e, args: tagged?.text ?? e.args })
    if (e.command === 'effort') {
      note('effort', { args: e.args })
      send($)
    }
    return result
  })

  on('classic.PostModelSwitch', ($, e, next) => {
    const { source, from_model, to_model, requested_model } = e
    adopted = source === 'resume' ? { from_model: adopted?.from_model ?? from_model, to_model } : null
    if (!adopted) {
      note('model', { source, to_model, requested_model })
      send($)
    }
    return next(e)
  })

  // Choosing the model that the session already has is no switch, and only the confirmation tells of it (2.1.358).
  on('session.append', { door: 'command' }, async ($, e, next) => {
    const chosen = MODEL_SET.exec(e.message.content[0]?.text ?? '')?.[1]
    if (chosen) {
      adopted = null
      const requested_model = chosen.endsWith('(default)') ? null : chosen
      note('model', { source: 'command', to_model: await $.session.model(), requested_model })
      send($)
    }
    return next(e)
  })

  on('classic.UserPromptSubmit', ($, e, next) => {
    planning = e.permission_mode === 'plan'
    return next(e)
  })

  on('skill.prompt', ($, e, next) => {
    const { model, effort } = e.frontmatter
    if (model || effort) note('skill', { name: e.skill, model: String(model ?? ''), effort: String(effort ?? '') })
    return next(e)
  })

  on('prompt.submit', async ($, e, next) => {
    if (!e.turnId) silent = false
    const fields = {
      ...{ origin: e.origin.kind, slash: Boolean(e.command), has_image: Boolean(e.attachments) },
      ...{ waits: e.wait, idle: !e.turnId },
    }
    const reply = marks || MAY_STEER.test(e.text) ? await ask($, 'prompt', { ...fields, text: e.text }) : null
    if (!reply) note('prompt', { ...fields, text: clip(e.text) })
    if (reply?.context) return next({ ...e, context: [...(e.context ?? []), reply.context] })
    if (!reply?.drop) return next({ ...e, text: reply?.text ?? e.text })
    // A dropped prompt returns to the input box.
    $.clock.after(0, async () => {
      if ((await $.prompt.read()).text.trim() === e.text.trim()) await $.prompt.fill({ text: '' })
    })
    return { drop: reply.drop }
  })

  on('agent.spawn', async ($, e, next) => {
    const reply = e.resume ? null : await ask($, 'spawn', { text: e.prompt })
    const result = await next({ ...e, prompt: reply?.text ?? e.prompt })
    if (result.agentId && !e.resume) {
      note('agent', {
        agent: result.agentId,
        parent: e.parentAgentId,
        kind: e.subagentType,
        provider: e.provider.plugin,
        fork: e.fork,
        named: Boolean(e.model) || result.model !== e.parentModel,
        effort_named: effortsNamed.has(e.tool_use_id),
        pin: reply?.pin,
      })
    }
    return result
  })

  // The plugin's own agents serve hook mode alone.
  on('agent.offer', { agent: /^routerd:/ }, ($, e, next) => (e.agentId ? next(e) : { isOffered: false }))

  // Several models share the work on a commit, and the client would credit the session's own for all of it.
  on('attribution.text', { kind: 'commit' }, async ($, e, next) => {
    const result = await next(e)
    return { ...result, text: result.text.replace(/(Co-Authored-By: Claude) [^<\n]+(<noreply@anthropic\.com>)/, '$1 $2') }
  })

  on('turn.start', ($, e, next) => {
    turns.set(e.turnId, { text: clip(e.text) })
    return next(e)
  })

  on('turn.step', async function* ($, e, next) {
    const turn = turns.get(e.turnId) ?? {}
    const about = { turn: e.turnId }
    if (e.index === 0) await openTurn($, e, turn)
    else if (turn.reply) {
      const reply = await ask($, 'step', { ...about, own: own(e) })
      if (reply?.route) turn.reply = reply
    }

    let request = routed(e, turn.reply?.route)
    const fallback = turn.reply?.fallback
    apiErrors.delete(e.agentId) // Esc or the client's own fallback may have cut the last request short
    let result = yield* fallback ? unlessRefused($, next(request), e.agentId, next.signal) : next(request)
    if (!result) {
      apiErrors.delete(e.agentId)
      const refused = request.model
      request = routed(e, fallback)
      turn.reply = { route: fallback }
      result = yield* next(request)
      const outage = apiErrors.has(e.agentId)
      note('refused', { ...about, model: refused, fallback_answered: Boolean(result.stopReason), outage })
    }
    if (result.usage) note('answered', { ...about, index: e.index, effort: own(request).effort, tokens: result.usage })
    return result
  })

  on('session.append', { door: 'notice' }, ($, e, next) => {
    if (e.message.name === 'api_error') apiErrors.set(e.agentId, (apiErrors.get(e.agentId) ?? 0) + 1)
    return next(e)
  })

  on('tool.call', async ($, e, next) => {
    if (e.tool === 'Agent' && e.effort) effortsNamed.add(e.tool_use_id) // agent.spawn is not told
    const result = await next(e)
    effortsNamed.delete(e.tool_use_id)
    note('tool', {
      agent: e.agentId,
      name: e.tool,
      path: String(e.file_path ?? e.notebook_path ?? ''),
      command: e.tool === 'Bash' ? clip(e.command, 1000) : '',
      failed: Boolean(result.isError),
      output: e.tool === 'Bash' || result.isError ? clip(result.text, 8000) : '',
    })
    return result
  })

  on('session.compact', async ($, e, next) => {
    const result = await next(e)
    const done = !result.skip && e.trigger !== 'precompute'
    note('compact', { agent: e.agentId, done, model: await $.session.model(), tokens: result.usage })
    return result
  })

  on('turn.complete', async ($, e, next) => {
    turns.delete(e.turnId)
    apiErrors.delete(e.agentId)
    note('complete', { turn: e.turnId, reason: e.reason, totals: await $.session.usage() })
    if (silent) $.clock.after(RETRY_MS, () => send($))
    await flush($)
    return next(e)
  })

  on('session.end', async ($, e, next) => {
    note('end', { totals: await $.session.usage() })
    await flush($)
    return next(e)
  })
}
