openapi: 3.1.0
info:
  title: fleetbw console
  version: "1"
  description: |
    Later releases add keys and values of enumerations. A key whose value is not known is absent.
    Names, labels, messages and reasons come from other people: treat them as text.

    Every path outside /api/, /metrics and /healthz belongs to the page. Its files are under
    /web/console/ and /web/lib/, and any other path gives its index.html. A sign-in link is
    `/#token=TOKEN`; the page passes the token to `POST /api/v1/session`.

    Scripts send `Authorization: Bearer TOKEN`. A `view` token reads and downloads. An `operate`
    token also starts and cancels checks and verifications, acknowledges and closes faults, forgets
    hosts, and changes offers. Runs and faults record the token's name. A wrong token is answered
    after a second and logged; a right one never waits.

    A browser's session lasts a week, or until the console restarts or its token is removed. Its
    cookie is HttpOnly and SameSite=Strict, and Secure with TLS or a proxy. Browsers send a cookie
    to every port of a host, so a request also needs one of the keys from signing in: `key` in the
    header Fleetbw-Session-Key, or, only for GET, `link_key` as a parameter.

    `Host` must be an IP address, localhost, the machine's name, a name in the certificate that is
    not a wildcard, or a --server-name. An `Origin` must match it, and any request but GET that
    relies on a session must have one. So a proxy must pass `Host` on, and serve the console at /.

    A list takes `offset` and `limit`, and returns `total` and the `next` offset. An error is
    `{"error": {"status": 400, "message": "...", "field": "select.list"}}`. A 503 means that too
    much work is under way, and has Retry-After.

    The server speaks HTTP/1.1, and closes a connection that asks for an Upgrade. A body needs a
    Content-Length, or gets 411. A client has 10 s for its headers. To send a body or read a reply
    it has 10 s plus 1 s for each 16 kB, with no pause of over 2 minutes. A download is first
    written to an unnamed file in $FLEETBW_HOME, so a large one needs room there.
security: [{bearer: []}, {cookie: [], sessionKey: []}, {cookie: [], linkKey: []}]

paths:
  /healthz:
    get:
      summary: Whether the console is up
      security: []
      responses:
        "200": {description: ok, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Each host's current results and their age, for Prometheus
      description: >
        The families of the Prometheus report, with these differences. A test has two figures,
        statistic="median" and statistic="worst", instead of one for each GPU or pair. Verdicts and
        findings cover all tests, whatever `suite` is. fleetbw_result_age_seconds is the age of a
        host's oldest figure. There is no gpu_info, and host_label_info has the inventory's labels.
        It answers 503 from the console's start until the hosts have been judged.
      parameters:
        - name: suite
          in: query
          description: The suite whose figures are included
          schema: {type: string, default: quick}
      responses:
        "200": {description: The text exposition format, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      summary: This file
      security: []
      responses:
        "200": {description: This file, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/session:
    get:
      summary: Who am I
      parameters:
        - {name: quiet, in: query, description: Answer 204 instead of 401, schema: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/Session"}
        "204": {description: Not signed in}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Sign in, which sets a cookie and gives the keys that it needs
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [token], properties: {token: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Sign out
      security: []
      responses:
        "204": {description: The cookie no longer works}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/files:
    get:
      summary: The console's files that have changed and cannot be used
      description: >
        The console reads its inventory, policy, tokens and certificates again within about a second
        of a change, and on SIGHUP if it has a token file. Standard input and pipes are read only
        once. A new inventory or policy takes effect once the hosts have been judged by it, and
        running checks keep the old one. A message about an inventory is cut before any quoted text,
        which may hold passwords; the log has all of it.
      responses:
        "200":
          description: The console keeps using each file's earlier content
          content:
            application/json:
              schema:
                type: object
                required: [problems]
                properties:
                  problems:
                    type: array
                    items:
                      type: object
                      required: [kind, title, since, message]
                      properties:
                        kind: {enum: [inventory, policy, tokens, https_certificate, controller_certificate]}
                        title: {type: string, description: The kind in words}
                        since: {type: string, format: date-time}
                        message: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/fleet:
    get:
      summary: The inventory's hosts with their current verdicts, in order of name
      description: >
        The verdicts are those of `fleetbw report --fleet` on the inventory. They are read from the
        stored faults in the background whenever those change. A command's change shows within about
        a second. A call that acknowledges, closes or forgets waits up to 3 s for the verdicts, so
        the next read has its change. An acknowledgement that expires shows within minutes.
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/cause"
        - {name: group, in: query, schema: {type: string}}
        - {name: label, in: query, description: KEY=VALUE, schema: {type: string}}
        - $ref: "#/components/parameters/figures"
      responses:
        "200":
          description: A page of hosts
          content:
            application/json:
              schema:
                type: object
                required: [total, next, revision, updating, summary, hosts]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  revision: {type: integer, description: Changes whenever the verdicts may have changed}
                  updating:
                    type: boolean
                    description: >
                      The verdicts are behind the history: ask again soon. With revision 0, no host has
                      been judged yet, and all are pending.
                  problem: {type: string, description: Why the verdicts could not be updated}
                  summary: {$ref: "#/components/schemas/Tally", description: Before any filter}
                  hosts: {type: array, items: {$ref: "#/components/schemas/HostLine"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/fleet/findings:
    get:
      summary: The open findings, failures first
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/cause"
      responses:
        "200": {$ref: "#/components/responses/Findings"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/fleet/report:
    get:
      summary: Download `fleetbw report --fleet`
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/host"
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/inventory:
    get:
      summary: The inventory's groups and labels
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: In order of name. Paging counts the groups and then the label values. Every page lists every label key
          content:
            application/json:
              schema:
                type: object
                required: [total, next, hosts, groups, labels]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  hosts: {$ref: "#/components/schemas/count"}
                  groups:
                    type: array
                    items:
                      type: object
                      required: [name, hosts]
                      properties: {name: {type: string}, hosts: {$ref: "#/components/schemas/count"}}
                  labels:
                    type: array
                    items:
                      type: object
                      required: [key, values]
                      properties:
                        key: {type: string}
                        values:
                          type: array
                          items:
                            type: object
                            required: [value, hosts]
                            properties:
                              value: {type: string}
                              hosts: {$ref: "#/components/schemas/count"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tests:
    get:
      summary: The suites and tests that a check can ask for
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The catalogue
          content:
            application/json:
              schema:
                type: object
                required: [total, next, suites, tests]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  suites: {type: array, items: {type: string}}
                  tests:
                    type: array
                    items:
                      type: object
                      required: [name, summary, unit, better, suites]
                      properties:
                        name: {type: string}
                        summary: {type: string}
                        unit: {type: string}
                        better: {$ref: "#/components/schemas/better"}
                        suites: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/selection:
    post:
      summary: Which hosts a check would load. It changes nothing, and a view token may ask
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Selection"}
      responses:
        "200":
          description: A page of the hosts, in order of name. The other keys describe the whole selection
          content:
            application/json:
              schema:
                type: object
                required: [total, next, count, hosts, host_list, unknown]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  count: {$ref: "#/components/schemas/count"}
                  hosts: {type: array, items: {type: string}}
                  host_list: {type: string, description: Folded into ranges}
                  unknown:
                    type: array
                    items: {type: string}
                    description: The first 100 names that are not in the inventory. A check refuses any
        default: {$ref: "#/components/responses/Error"}

  /api/v1/runs:
    get:
      summary: The stored runs, newest first
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/shortLimit"
      responses:
        "200":
          description: A page of runs
          content:
            application/json:
              schema:
                type: object
                required: [total, next, runs]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Start a check. Needs an operate token
      description: >
        The check is a run, and goes on whether or not anybody watches it. It can name only hosts of
        the inventory. It cannot force busy GPUs, soak, burn in, or change settings such as the buffer size:
        use `fleetbw run` for those. Multi-node tests form their groups among the selected hosts.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [select]
              properties:
                select: {$ref: "#/components/schemas/Selection"}
                suite:
                  enum: [quick, standard, full, multinode, "quick,standard", "quick,multinode",
                         "standard,multinode", "full,multinode", "quick,standard,multinode",
                         triage, "standard,triage", "full,triage", "multinode,triage",
                         "standard,multinode,triage", "full,multinode,triage"]
                  description: With neither a suite nor tests, standard. With both, their union
                tests: {type: array, items: {type: string}}
                parallel:
                  type: integer
                  minimum: 1
                  description: At most this many hosts under load. Multi-node tests need at least 3, or all the hosts if fewer
                stale:
                  type: string
                  examples: [20h, 7d]
                  description: >
                    Measure only the hosts that lack figures of these tests as recent as this. The
                    others have their facts read and judged. Not with multi-node tests
                wait:
                  type: string
                  examples: [6h]
                  description: >
                    For this long, at most 7d, measure each busy host when it falls idle. Meanwhile
                    the faults found so far are recorded, and other checks can use any of the hosts.
                    Not with multi-node tests
                labels: {$ref: "#/components/schemas/labels", description: Stored with the run}
      responses:
        "201": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: One run, with its tests and cohorts
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      summary: Cancel a check, keeping what has arrived. Needs an operate token
      description: 409 for a run that has ended, or that this console did not start.
      responses:
        "202": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/events:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: Follow any run, as server-sent events
      description: >
        Every connection first gets all that is known so far, so a client resumes by connecting
        again. Hosts are judged when the run ends: after `done`, read its hosts and findings.
        A comment is sent after 5 s of quiet, and nginx's buffering is turned off.
      responses:
        "200":
          description: The stream ends after `done`, and an EventSource should be closed then
          content:
            text/event-stream:
              x-events:
                progress: {$ref: "#/components/schemas/Progress"}
                host: {$ref: "#/components/schemas/HostEvent"}
                done:
                  type: object
                  required: [state]
                  properties:
                    state: {$ref: "#/components/schemas/runState"}
                    problem: {type: string, description: "The console's own error, if it had one"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/hosts:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: A run's hosts, in its order. While it is running their verdicts are unknown
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/cause"
        - $ref: "#/components/parameters/figures"
      responses:
        "200":
          description: A page of hosts, without their groups, labels and ages
          content:
            application/json:
              schema:
                type: object
                required: [total, next, hosts]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  hosts: {type: array, items: {$ref: "#/components/schemas/HostLine"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/findings:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: A run's findings, failures first. There are none while it is running
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/cause"
      responses:
        "200": {$ref: "#/components/responses/Findings"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/faults:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: The faults that are open now on a run's hosts, whether or not the run saw them
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of faults, failures first
          content:
            application/json:
              schema:
                type: object
                required: [total, next, faults]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  faults: {$ref: "#/components/schemas/faults"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/holders:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: The other runs that were measuring a run's busy hosts
      description: Only runs of this history. A host's `reason` names any other controller.
      responses:
        "200":
          description: Each such run, with the hosts that it was using
          content:
            application/json:
              schema:
                type: object
                required: [holders]
                properties:
                  holders:
                    type: array
                    items:
                      type: object
                      required: [run, hosts]
                      properties:
                        run: {$ref: "#/components/schemas/Run"}
                        hosts: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/matrices:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: A run's multi-node tests, host by host. There are none while it is running
      responses:
        "200":
          description: A matrix for each test that measures pairs of GPUs
          content:
            application/json:
              schema:
                type: object
                required: [matrices]
                properties:
                  matrices: {type: array, items: {$ref: "#/components/schemas/HostMatrix"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/triage:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: The suspects of a run of suite triage, what it cleared, and what it did not test
      responses:
        "200":
          description: Empty for another suite, and while the run is going
          content:
            application/json:
              schema:
                type: object
                properties:
                  triage:
                    description: As in a JSON report, which docs/report.schema.json describes
                    type: object
                    required: [suspects, cleared, not_tested, limits]
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/report:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      summary: Download `fleetbw report RUN`
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/host"
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/faults:
    get:
      summary: The stored faults, as `fleetbw faults` lists them
      description: >
        Those of every host in the history, whether or not it is in the inventory. The open come
        before the closed, and failures before warnings.
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - {name: host, in: query, description: A name or a range; may be repeated, schema: {type: array, items: {type: string}}}
        - {name: id, in: query, description: "Also this fault, open or not, with its log; may be repeated", schema: {type: array, items: {type: string}}}
        - {name: all, in: query, description: Include closed faults, schema: {type: boolean}}
        - {name: since, in: query, description: "Only what has changed after that run or last_change, or within an age such as 24h", schema: {type: string}}
        - {name: serial, in: query, description: "Only the faults of the GPU with this serial or UUID, in any host, with their logs", schema: {type: string}}
      responses:
        "200":
          description: A page of faults
          content:
            application/json:
              schema:
                type: object
                required: [total, next, failing, last_change, faults]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  failing: {type: boolean, description: "Whether `fleetbw faults` would exit 1, counting all pages"}
                  last_change: {type: string, description: "Pass it as `since` later, to get only what has changed meanwhile"}
                  faults: {$ref: "#/components/schemas/faults"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/faults/acknowledge:
    post:
      summary: Acknowledge faults. Needs an operate token
      description: >
        The host still fails, but the fault raises no alert, until it gets worse or its date passes.
        All of the faults change, or none. The token's name is recorded.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [note]
              properties:
                ids: {type: array, items: {type: string}}
                hosts: {type: array, items: {type: string}, description: Names or ranges. Each stands for all its open faults}
                note: {type: string, description: "Why, in at most 1,000 bytes"}
                until: {type: string, format: date, description: "The last day, in UTC. By default it has no end"}
      responses:
        "200": {$ref: "#/components/responses/ChangedFaults"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/faults/close:
    post:
      summary: Close faults without measuring. Needs an operate token
      description: >
        A fault opens again if a run sees it again.
        All of the faults change, or none. The token's name is recorded.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [note]
              properties:
                ids: {type: array, items: {type: string}}
                hosts: {type: array, items: {type: string}, description: Names or ranges. Each stands for all its open faults}
                note: {type: string, description: "Why, in at most 1,000 bytes"}
                as_built: {type: boolean, description: "The host is built this way: accept the fault until it gets worse"}
      responses:
        "200": {$ref: "#/components/responses/ChangedFaults"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/faults/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: One fault, open or closed, with its log
      responses:
        "200":
          description: The fault
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Fault"}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/verifications:
    post:
      summary: Measure what hosts' open faults need, as `fleetbw verify` does. Needs an operate token
      description: >
        Its steps run as checks, one after another. A multi-node test also loads idle and healthy
        partners from the inventory. Read the verification until its state is no longer running.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              oneOf: [{required: [select]}, {required: [ids]}]
              properties:
                select: {$ref: "#/components/schemas/Selection"}
                ids: {type: array, items: {type: string}, description: Open faults. Only what they need is measured}
                parallel: {type: integer, minimum: 1, description: "At most this many hosts under load, not counting partners"}
                soak: {type: boolean, description: Allow a soak. Otherwise a host that needs one is listed in `unmeasured`}
      responses:
        "201": {$ref: "#/components/responses/Verification"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/verifications/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: One verification, with its outcome once it has ended
      description: The console keeps the latest 64, until it stops.
      responses:
        "200": {$ref: "#/components/responses/Verification"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/verifications/{id}/cancel:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      summary: Cancel a verification's check, and the steps after it. Needs an operate token
      description: 409 for one that has ended. Cancelling its check has the same effect.
      responses:
        "202": {$ref: "#/components/responses/Verification"}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/hosts:
    get:
      summary: The names of the hosts in the inventory or the history, in order
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/search"
      responses:
        "200":
          description: A page of names
          content:
            application/json:
              schema:
                type: object
                required: [total, next, hosts]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  hosts:
                    type: array
                    items:
                      type: object
                      required: [name, in_inventory]
                      properties: {name: {type: string}, in_inventory: {type: boolean}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/hosts/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: All of one host's facts, figures, findings and open faults
      parameters:
        - name: run
          in: query
          description: The host's result in this run. By default, its newest result of each test and its current verdict
          schema: {type: string}
      responses:
        "200":
          description: The host
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Host"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Forget a retired host for good, as `fleetbw prune --host` does. Needs an operate token
      description: >
        Its results, labels and faults are deleted. 409 while one of its runs is going. A host that
        is still in the inventory stays listed, as pending.
      parameters:
        - {name: dry_run, in: query, description: Only say what would be deleted, schema: {type: boolean}}
      responses:
        "200":
          description: What `fleetbw prune` prints
          content:
            application/json:
              schema:
                type: object
                required: [dry_run, deleted, forgotten]
                properties:
                  dry_run: {type: boolean}
                  forgotten: {type: array, items: {type: string}}
                  deleted: {$ref: "#/components/schemas/runIds", description: The runs that had no other host}
                  kept_baselines: {$ref: "#/components/schemas/runIds", description: "Such runs that were kept because they are baselines"}
                  kept_running: {$ref: "#/components/schemas/runIds"}
                  kept_failing: {$ref: "#/components/schemas/runIds"}
                  kept_closing: {$ref: "#/components/schemas/runIds"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: One host from run to run, newest first, beside its cohort
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/shortLimit"
      responses:
        "200":
          description: A page of the host's runs. One that is still running is left out
          content:
            application/json:
              schema:
                type: object
                required: [total, next, host, history]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  host: {type: string}
                  cohort: {$ref: "#/components/schemas/Cohort", description: In the current fleet}
                  history:
                    type: array
                    items:
                      type: object
                      required: [run, what, measured_at, state, verdict, causes, tests]
                      properties:
                        run: {type: string}
                        what: {type: string}
                        measured_at: {$ref: "#/components/schemas/time"}
                        source: {$ref: "#/components/schemas/source"}
                        state: {$ref: "#/components/schemas/hostState"}
                        verdict: {$ref: "#/components/schemas/verdict"}
                        reason: {type: string}
                        hardware: {type: string}
                        causes: {type: array, items: {type: string}}
                        tests: {type: array, items: {$ref: "#/components/schemas/Figures"}}
                        cohort: {$ref: "#/components/schemas/Cohort", description: In that run}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/labels:
    get:
      summary: The keys of the stored hosts' labels, which a comparison can be made by
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: In order
          content:
            application/json:
              schema:
                type: object
                required: [total, next, keys]
                properties:
                  total: {$ref: "#/components/schemas/total"}
                  next: {$ref: "#/components/schemas/next"}
                  keys: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/comparison:
    get:
      summary: Compare hosts, runs or configurations, as `fleetbw compare` does
      parameters:
        - name: side
          in: query
          description: HOST, HOST@RUN, @RUN or @BASELINE; may be repeated. With `by`, these only choose the hosts
          schema: {type: array, items: {type: string}}
        - {name: by, in: query, description: A side for each value of this label or fact, schema: {type: string}}
        - {name: against, in: query, description: The side that the others are compared with, schema: {type: string}}
        - {name: weights, in: query, description: "training, inference, or as in training,peer=40", schema: {type: string}}
        - {name: model_size, in: query, description: Such as 70B, schema: {type: string}}
        - {name: precision, in: query, schema: {type: string}}
        - {name: no_prices, in: query, schema: {type: boolean}}
        - {name: fail_worse, in: query, description: "A percentage, such as 3; the comparison then has a verdict", schema: {type: string}}
        - {name: full, in: query, description: "Include every test in text, Markdown and HTML", schema: {type: boolean}}
        - name: format
          in: query
          description: Download it in this format
          schema: {enum: [text, json, csv, markdown, html]}
      responses:
        "200":
          description: With no format, the JSON, with the answer in sentences beside it
          content:
            application/json:
              schema:
                oneOf:
                  - type: object
                    required: [answer, comparison]
                    properties:
                      answer:
                        description: >-
                          The result in sentences. A warning comes first if a side is simulated,
                          and then the verdict of `fail_worse`, if that was given.
                        type: array
                        items: {type: string}
                      open_faults_note:
                        description: The one of the comparison's `notes` that warns of open faults
                        type: string
                      comparison: {$ref: "../../docs/comparison.schema.json"}
                  - $ref: "../../docs/comparison.schema.json"
            text/plain: {}
            text/csv: {}
            text/markdown: {}
            text/html: {}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/imports:
    post:
      summary: Store a benchmark's output or a fleetbw export as an offer. Needs an operate token
      parameters:
        - name: filename
          in: query
          required: true
          description: A file that names no host is named by its stem
          schema: {type: string}
        - name: offer
          in: query
          description: >-
            Its name; 409 if that is taken. By default the name of its first host, with a number if
            that is taken
          schema: {type: string}
        - name: replace
          in: query
          description: The file takes the place of that offer's results, and its labels stay
          schema: {type: boolean}
        - {name: host, in: query, description: Store the results under this name, schema: {type: string}}
        - {name: label, in: query, description: KEY=VALUE; may be repeated, schema: {type: array, items: {type: string}}}
        - {name: encoding, in: query, description: UTF-8 unless given, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "201":
          description: The offer, and its new run
          content:
            application/json:
              schema:
                type: object
                required: [offer, run, hosts, warnings]
                properties:
                  offer: {$ref: "#/components/schemas/Offer"}
                  run: {$ref: "#/components/schemas/Run"}
                  hosts: {type: array, items: {type: string}}
                  warnings: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/offers:
    get:
      summary: Vendors' offers, in order of name. A comparison's side for one is offer:NAME
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of them
          content:
            application/json:
              schema:
                type: object
                required: [total, next, offers]
                properties:
                  total: {$ref: "#/components/schemas/count"}
                  next: {$ref: "#/components/schemas/next"}
                  offers: {type: array, items: {$ref: "#/components/schemas/Offer"}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/offers/{id}:
    post:
      summary: Rename, reprice or label an offer, applying all changes or none. Needs an operate token
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string, description: 409 if another offer has it}
                price: {type: string, description: "Of one host, as 249900 EUR; empty for none"}
                labels:
                  type: object
                  description: An empty value takes that label off
                  additionalProperties: {type: string}
      responses:
        "200":
          description: The offer as it is now
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Offer"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove an offer, with its runs. Needs an operate token
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: It is gone}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    cookie: {type: apiKey, in: cookie, name: fleetbw_PORT}
    sessionKey: {type: apiKey, in: header, name: Fleetbw-Session-Key}
    linkKey: {type: apiKey, in: query, name: link_key, description: Only for GET}

  parameters:
    id: {name: id, in: path, required: true, description: A run's number, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
    shortLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 20}}
    search: {name: search, in: query, description: Part of a host's name, schema: {type: string}}
    verdict: {name: verdict, in: query, schema: {$ref: "#/components/schemas/verdict"}}
    severity: {name: severity, in: query, schema: {enum: [warn, fail]}}
    cause: {name: cause, in: query, schema: {type: string}}
    figures: {name: figures, in: query, description: Add each host's tests, schema: {type: boolean}}
    host: {name: host, in: query, description: Only this host with all its figures, schema: {type: string}}
    format:
      name: format
      in: query
      schema: {enum: [text, json, csv, markdown, junit, prometheus, html], default: json}

  responses:
    Error:
      description: 400 and above
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [status, message]
                properties:
                  status: {type: integer}
                  message: {type: string}
                  field: {type: string, description: "The parameter, member or header at fault, as select.list"}
    Session:
      description: The token's user
      content:
        application/json:
          schema:
            type: object
            required: [name, role, version]
            properties:
              name: {type: string}
              role: {enum: [view, operate]}
              version: {type: string, description: The version of fleetbw}
              key: {type: string, description: Only on signing in}
              link_key: {type: string, description: Only on signing in}
    Run:
      description: The run
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Run"}
    Findings:
      description: A page of findings. In the fleet's, `acknowledged` marks those whose faults are acknowledged
      content:
        application/json:
          schema:
            type: object
            required: [total, next, findings]
            properties:
              total: {$ref: "#/components/schemas/total"}
              next: {$ref: "#/components/schemas/next"}
              findings: {type: array, items: {$ref: "../../docs/report.schema.json#/$defs/finding"}}
    ChangedFaults:
      description: The faults as they are now
      content:
        application/json:
          schema:
            type: object
            required: [faults]
            properties:
              faults: {$ref: "#/components/schemas/faults"}
    Verification:
      description: The verification
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Verification"}
    Report:
      description: An attachment. In JSON, each of a run's `open_faults` is a Fault
      content:
        application/json:
          schema: {$ref: "../../docs/report.schema.json"}
        application/xml: {}
        text/plain: {}
        text/csv: {}
        text/markdown: {}
        text/html: {}

  schemas:
    count: {type: integer, minimum: 0}
    total: {type: integer, minimum: 0, description: "The items that match, on all pages"}
    next: {type: [integer, "null"], description: The offset of the next page; null on the last}
    time: {type: string, format: date-time}
    labels: {type: object, additionalProperties: {type: string}}
    better: {enum: [higher, lower]}
    source: {enum: [measured, simulated, imported]}
    verdict: {enum: [pass, warn, fail, unknown]}
    runState: {enum: [running, done, cancelled, interrupted]}
    hostState:
      enum: [pending, running, done, busy, unreachable, rejected, timed_out, cancelled, interrupted, error, fresh]
      description: A fresh host had recent figures, so a check with `stale` read only its facts
    states:
      type: object
      description: The number of hosts in each state that any has
      propertyNames: {$ref: "#/components/schemas/hostState"}
      additionalProperties: {$ref: "#/components/schemas/count"}
    Cohort: {$ref: "../../docs/report.schema.json#/$defs/cohort"}
    runIds: {type: array, items: {type: string}}
    faults: {type: array, items: {$ref: "#/components/schemas/Fault"}}

    Fault:
      type: object
      description: One thing that is wrong with one component of a host
      required: [id, host, gpus, cause, severity, state, first_run, last_run, times_opened, source, first_seen,
                 since, last_seen, comes_and_goes, devices, finding, title, message, action, evidence]
      properties:
        id: {type: string}
        host: {type: string}
        gpus: {type: array, items: {$ref: "#/components/schemas/count"}, description: Empty for the host as a whole}
        serial: {type: string, description: "The serial of the fault's first GPU. For a missing GPU, the last one known in its slot"}
        chassis_serial: {type: string}
        product: {type: string, description: "The machine's model, when the fault last opened"}
        driver_version: {type: string, description: When the fault last opened}
        cause: {$ref: "../../docs/report.schema.json#/$defs/finding/properties/cause"}
        severity: {enum: [warn, fail]}
        state: {enum: [open, acknowledged, closed]}
        first_run: {type: string}
        last_run: {type: string, description: The latest run that saw it}
        times_opened: {type: integer, minimum: 1}
        change: {enum: [new, worse, back, closed], description: "With `since`, and in a verification"}
        source: {$ref: "#/components/schemas/source"}
        first_seen: {$ref: "#/components/schemas/time"}
        since: {$ref: "#/components/schemas/time", description: When the fault last opened}
        last_seen: {$ref: "#/components/schemas/time"}
        comes_and_goes: {type: boolean, description: A passing measurement does not close it}
        burn_in:
          type: object
          description: The latest burn-in of a fault that comes and goes
          required: [run, at, soak_s, passed]
          properties:
            run: {type: string}
            at: {$ref: "#/components/schemas/time"}
            soak_s: {$ref: "#/components/schemas/count"}
            passed: {type: boolean}
        devices:
          type: array
          items:
            type: object
            properties:
              index: {$ref: "#/components/schemas/count"}
              pci_address: {type: string}
              serial: {type: string}
              uuid: {type: string}
              name: {type: string}
              vbios: {type: string}
        finding: {type: string, description: The id of the finding that is its evidence}
        title: {type: string}
        subject: {type: string}
        nic: {type: string, description: The NIC that is at fault}
        switches: {type: array, items: {type: string}, description: "The network switch that is at fault, or those that may be"}
        message: {type: string}
        action: {type: string}
        test: {type: string}
        unit: {type: string}
        value: {type: number}
        expected: {type: number}
        expected_by: {$ref: "../../docs/report.schema.json#/$defs/finding/properties/expected_by"}
        evidence: {type: array, items: {type: string}}
        needs: {type: string, description: "What would close it, in words. Absent once it is closed"}
        close_with: {type: string, description: The command that does what `needs` says}
        silenced: {type: string, description: Why a policy silences it}
        acknowledged:
          type: object
          required: [note, by, at]
          properties:
            note: {type: string}
            by: {type: string}
            at: {$ref: "#/components/schemas/time"}
            until: {$ref: "#/components/schemas/time", description: The end of its last day}
        closed:
          type: object
          required: [how, note, at]
          properties:
            how: {enum: [proof, replacement, person, as_built]}
            note: {type: string}
            at: {$ref: "#/components/schemas/time"}
            by: {type: string, description: Present if a person closed it}
            run: {type: string, description: Present if a run closed it}
        log:
          type: array
          description: Oldest first. Only when it is asked for by id or by serial
          items:
            type: object
            required: [change, at, cause, severity, text]
            properties:
              change: {enum: [new, worse, back, closed, acknowledged]}
              at: {$ref: "#/components/schemas/time"}
              run: {type: string}
              by: {type: string}
              cause: {$ref: "../../docs/report.schema.json#/$defs/finding/properties/cause"}
              severity: {enum: [warn, fail]}
              text: {type: string, description: "The finding's words, what closed it, or a person's note"}

    Verification:
      type: object
      description: Once it is done or cancelled, it has the keys that `fleetbw verify` prints
      required: [id, state, started, started_by, hosts, steps, runs]
      properties:
        id: {type: string}
        state: {enum: [running, done, cancelled, failed]}
        problem: {type: string, description: "The console's own error, if it had one"}
        started: {$ref: "#/components/schemas/time"}
        ended: {$ref: "#/components/schemas/time"}
        started_by: {type: string}
        cancelled_by: {type: string}
        ids: {type: array, items: {type: string}, description: "The faults that were asked for. The outcome covers all the faults of their hosts"}
        skipped_soak_s: {$ref: "#/components/schemas/count", description: The longest soak that it needs and was not allowed}
        hosts: {$ref: "#/components/schemas/count", description: The number of hosts selected}
        steps: {$ref: "#/components/schemas/count", description: The number of checks planned}
        runs: {$ref: "#/components/schemas/runIds", description: The runs that it has started}
        outcome:
          enum: [verified, not_repaired, not_verified]
          description: "As the command's exit status 0, 1 and 3: no failing fault is left, one is, or a host could not be measured"
        faults: {$ref: "#/components/schemas/faults", description: "The faults that it closed, and all that are open"}
        unmeasured:
          type: array
          items:
            type: object
            required: [host, reason]
            properties: {host: {type: string}, reason: {type: string}}

    Tally:
      type: object
      required: [hosts, pass, warn, fail, unknown, simulated]
      properties:
        hosts: {$ref: "#/components/schemas/count"}
        pass: {$ref: "#/components/schemas/count"}
        warn: {$ref: "#/components/schemas/count"}
        fail: {$ref: "#/components/schemas/count"}
        unknown: {$ref: "#/components/schemas/count"}
        simulated: {$ref: "#/components/schemas/count"}

    Selection:
      type: object
      description: The union of what its members name
      properties:
        all: {type: boolean}
        hosts: {type: array, items: {type: string}, description: Exact names}
        groups: {type: array, items: {type: string}}
        labels: {$ref: "#/components/schemas/labels", description: The hosts that have all of these}
        list:
          type: string
          description: >
            Names and ranges as typed or pasted: `gpu[01-04,09] gpu42`, or `NodeList=gpu[01-04]`.
            Letter case does not matter, and gpu01 finds gpu01.example where only one host fits.

    Figures:
      type: object
      description: One test on one host, summarised over its GPUs or pairs
      required: [name, unit, better]
      properties:
        name: {type: string}
        unit: {type: string}
        better: {$ref: "#/components/schemas/better"}
        median: {type: number, description: A sweep and a test that did not run have none}
        worst: {type: number}
        best: {type: number}
        share: {type: number, description: "The median share of the physical limit, once judged"}
        variant: {type: string, description: "As in a cohort's tests. Figures of other variants are not comparable"}
        status: {enum: [ok, waived, skipped, error], description: In events and history}
        reason: {type: string}
        settings: {type: object, description: Only in history. Figures taken with other settings are not comparable}
        method_version: {type: integer, description: Only in history. Figures of other methods are not comparable}

    HostMatrix:
      type: object
      required: [test, unit, host_count, hosts, marks, cells]
      properties:
        test: {type: string}
        unit: {type: string}
        host_count: {type: integer, description: The number of hosts in the test}
        hosts:
          type: array
          maxItems: 72
          items: {type: string}
          description: In order of name. For a larger run, the hosts with the worst figures
        marks:
          type: array
          items: {type: string}
          description: For each host, "suspect" or "switch NAME" if that is why its pairs stand out, or else empty
        cells:
          type: array
          description: The worst first. Hosts that were not paired have none
          items:
            type: object
            required: [row, column]
            properties:
              row: {type: integer, minimum: 0, description: The index in `hosts` of the initiating host}
              column: {type: integer, minimum: 0, description: The index of the remote host}
              value: {type: number, exclusiveMinimum: 0, description: The worst figure between the two}
              share: {type: number, exclusiveMinimum: 0, description: The value as a share of the group's usual figure}
              lack: {enum: [fault, unmeasured], description: Why there is no value}
              partner_blamed: {type: boolean, description: It stands out because of the remote host or its switch}

    HostLine:
      type: object
      required: [name, verdict, state, causes]
      properties:
        name: {type: string}
        verdict: {$ref: "#/components/schemas/verdict"}
        state: {$ref: "#/components/schemas/hostState"}
        source: {$ref: "#/components/schemas/source", description: Absent until the host has answered}
        reason: {type: string, description: Why some or all of its results are missing}
        caution: {type: string, description: "With aliased GPUs, a warning that their figures measure no real link"}
        causes: {type: array, items: {type: string}, description: "The causes of its findings, worst first"}
        hardware: {type: string, description: Such as 8 x NVIDIA H100 80GB HBM3}
        cohort: {type: string}
        groups: {type: array, items: {type: string}}
        labels: {$ref: "#/components/schemas/labels"}
        age_s: {type: integer, minimum: 0, description: The age of its oldest figure or fault}
        tests: {type: array, items: {$ref: "#/components/schemas/Figures"}}

    Offer:
      type: object
      required: [id, name, run, imported, imported_by, summary, labels]
      properties:
        id: {type: string, description: Stays when it is renamed}
        name: {type: string}
        run: {type: string, description: The run of its newest file}
        imported: {$ref: "#/components/schemas/time"}
        imported_by: {type: string}
        summary: {$ref: "#/components/schemas/Run/properties/summary"}
        labels: {type: object, additionalProperties: {type: string}}
        gpus: {$ref: "#/components/schemas/count", description: The number of GPUs in its first host}
        gpu_model: {type: string}
        price: {type: number, description: The price of one host}
        currency: {type: string}
        price_error: {type: string, description: Why the price that came in its file cannot be read}

    Run:
      type: object
      required: [id, state, started, what, hosts, host_list, states, can_cancel]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/runState"}
        uuid: {type: string}
        started: {$ref: "#/components/schemas/time"}
        started_ms: {type: integer, description: "The same, in milliseconds since 1970"}
        ended: {$ref: "#/components/schemas/time"}
        started_by: {type: string, description: "A token's name, or the user of the command line"}
        cancelled_by: {type: string, description: "Who cancelled it, if a person did"}
        suite: {type: string}
        soak_s: {$ref: "#/components/schemas/count"}
        offer: {type: string, description: The vendor's offer that it belongs to}
        gpus: {type: array, items: {$ref: "#/components/schemas/count"}}
        policy: {type: string}
        baseline: {type: string}
        baseline_run: {type: string}
        cohort_by: {type: string}
        detached: {type: boolean}
        labels: {$ref: "#/components/schemas/labels"}
        what: {type: string, description: Such as "suite quick"}
        hosts: {$ref: "#/components/schemas/count"}
        host_list: {type: string, description: "Folded into ranges, and cut short if it is long"}
        states: {$ref: "#/components/schemas/states"}
        can_cancel: {type: boolean, description: This console is running it}
        summary: {$ref: "#/components/schemas/Tally", description: Absent while it is running}
        tests: {type: array, items: {type: string}, description: The tests that were asked for. Absent in lists of runs}
        cohorts: {type: array, items: {$ref: "#/components/schemas/Cohort"}, description: Absent in lists of runs}

    Progress:
      type: object
      required: [stage, share, hosts, states, cancelling]
      properties:
        stage: {enum: [measuring, judging, second_pass, waiting, ending]}
        share: {type: number, minimum: 0, maximum: 1, description: How much of this stage is done}
        hosts: {$ref: "#/components/schemas/count"}
        states: {$ref: "#/components/schemas/states"}
        cancelling: {type: boolean}

    HostEvent:
      type: object
      required: [name, state, tests]
      properties:
        name: {type: string}
        state: {$ref: "#/components/schemas/hostState"}
        source: {$ref: "#/components/schemas/source"}
        reason: {type: string}
        hardware: {type: string}
        tests:
          type: array
          items: {$ref: "#/components/schemas/Figures"}
          description: Those that are new or changed since this connection's last event for the host

    Host:
      type: object
      description: The JSON report's host, in the form that the charts take (web/lib/types.js)
      required: [name, verdict, state, source, gpus, findings, silenced, open_faults, tests, in_inventory]
      additionalProperties: true
      properties:
        name: {type: string}
        verdict: {$ref: "#/components/schemas/verdict"}
        state: {$ref: "#/components/schemas/hostState"}
        source: {$ref: "#/components/schemas/source"}
        reason: {type: string}
        cohort: {type: string}
        in_inventory: {type: boolean, description: Only such a host can be checked}
        run: {type: string, description: The newest run that any of this comes from}
        provisional: {type: boolean, description: Its run is still going}
        running: {$ref: "#/components/schemas/runIds", description: "The runs under way that measure it, newest first. Absent with none"}
        age_s: {type: integer, minimum: 0, description: The age of its oldest figure or fault}
        groups: {type: array, items: {type: string}}
        labels: {$ref: "#/components/schemas/labels"}
        gpus: {type: array, items: {$ref: "../../docs/report.schema.json#/$defs/gpu"}}
        facts: {type: object}
        soak: {type: object}
        findings: {type: array, items: {$ref: "../../docs/report.schema.json#/$defs/finding"}}
        silenced: {type: array, items: {$ref: "../../docs/report.schema.json#/$defs/finding"}}
        open_faults: {$ref: "#/components/schemas/faults", description: "As they are now, also with `run`"}
        offer: {type: string, description: Present if `run` is an offer's. The host is then not one of the fleet's}
        tests:
          type: array
          items:
            type: object
            required: [name, status, unit, better, run, measured_at, cells]
            additionalProperties: true
            properties:
              name: {type: string}
              status: {enum: [ok, waived, skipped, error]}
              unit: {type: string}
              better: {$ref: "#/components/schemas/better"}
              summary: {type: string}
              run: {type: string}
              measured_at: {$ref: "#/components/schemas/time"}
              cells:
                type: array
                items:
                  type: object
                  description: The JSON report's cell, with the finding that it is attributed to, if any
                  required: [src, dst, initiator]
                  additionalProperties: true
                  properties:
                    src: {type: string}
                    dst: {type: string}
                    initiator: {type: string}
                    value: {type: number, exclusiveMinimum: 0}
                    finding: {type: integer, description: The finding's index in the host's findings}
                    severity: {enum: [warn, fail]}
                    expected: {type: number}
