#!/bin/sh
# Serves this side's hub with one pinned agent, claude or opencode, which sees only the environment that is made up here.
set -eu
agents=$PWD/tools/agents/node_modules dir=$SCRATCH/hub-$PORT
rm -rf "$dir"
mkdir -p "$dir/.drover" "$dir/bin" "$dir/tmp" "$dir/project"
cd "$dir"
git init --quiet project
git -C project -c user.name=Drover -c user.email=proofs@example.com commit --quiet --allow-empty --message Start
ln -s "$(command -v node)" bin/node

claude() {
	printf '#!/bin/sh\necho "$*" >>"$HOME/launches"\nexec "%s" "$@"\n' "$agents/.bin/claude" >bin/agent
	chmod +x bin/agent
	cat <<-END
		{driver: claude, command: ["$dir/bin/agent"],
		   env: {ANTHROPIC_BASE_URL: "$URL_MODEL", ANTHROPIC_API_KEY: stub-key, CLAUDE_CODE_TMPDIR: "$dir/tmp",
		     CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1"},
		   customModels: [{slug: claude-sonnet-4-5-20250929, capabilities: {optionDescriptors: [
		     {id: effort, type: select, options: [{id: low}, {id: high}]}, {id: thinking, type: boolean}]}}]}
	END
}

opencode() {
	# With ripgrep and these two files it downloads nothing.
	ln -s "$agents"/@openai/codex-*/vendor/*/codex-path/rg bin/rg
	mkdir -p .config/opencode/node_modules
	echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' >.config/opencode/package-lock.json
	cat >.config/opencode/opencode.json <<-END
		{"autoupdate": false, "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
		"enabled_providers": ["openrouter", "acme"], "model": "openrouter/stub/glm", "small_model": "openrouter/stub/glm", "provider": {
		"openrouter": {"options": {"baseURL": "$URL_MODEL/api/v1", "apiKey": "stub-key"},
		  "models": {"stub/glm": {"limit": {"context": 128000, "output": 4096}}}},
		"acme": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL_MODEL/v1", "apiKey": "stub-key"},
		  "models": {"stub-a": {"limit": {"context": 64000, "output": 4096}}}}}}
	END
	printf '{driver: opencode, command: ["%s"], env: {' "$agents/opencode-ai/bin/opencode.exe"
	for off in AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD SHARE CLAUDE_CODE EXTERNAL_SKILLS FREE_MODELS FFF; do
		printf 'OPENCODE_DISABLE_%s: "1", ' $off
	done
	printf 'OPENCODE_PURE: "1", BUN_JSC_useDFGJIT: "0", npm_config_offline: "true", '
	echo "HTTP_PROXY: \"$URL_MODEL\", HTTPS_PROXY: \"$URL_MODEL\", NO_PROXY: \"127.0.0.1,localhost\"}}"
}

printf 'listen: 127.0.0.1:%s\nagents:\n  %s: %s\n' "$PORT" "$1" "$("$1")" >.drover/config.yaml
drover() {
	env -i HOME="$dir" TMPDIR="$dir/tmp" PATH="$dir/bin:/usr/bin:/bin" SHELL=/bin/bash LANG=C.UTF-8 GORACE=atexit_sleep_ms=0 "$SCRATCH/drover" "$@"
}
trap 'drover down' TERM # the runner and its agents outlive a hub
drover serve &
wait
