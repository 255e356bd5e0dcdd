import bash from "refractor/bash";
import { refractor } from "refractor/core";
import cpp from "refractor/cpp";
import csharp from "refractor/csharp";
import css from "refractor/css";
import diff from "refractor/diff";
import docker from "refractor/docker";
import go from "refractor/go";
import java from "refractor/java";
import json from "refractor/json";
import kotlin from "refractor/kotlin";
import makefile from "refractor/makefile";
import markdown from "refractor/markdown";
import php from "refractor/php";
import python from "refractor/python";
import ruby from "refractor/ruby";
import rust from "refractor/rust";
import sql from "refractor/sql";
import swift from "refractor/swift";
import toml from "refractor/toml";
import tsx from "refractor/tsx";
import yaml from "refractor/yaml";

const shipped = [bash, cpp, csharp, css, diff, docker, go, java, json, kotlin, makefile, markdown, php, python];
for (const grammar of [...shipped, ruby, rust, sql, swift, toml, tsx, yaml]) refractor.register(grammar);
refractor.alias({ rust: "rs", cpp: ["cc", "h", "hpp"], javascript: ["mjs", "cjs"], bash: ["zsh", "console"] });

export { refractor };
