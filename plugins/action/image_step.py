"""The controller's side of the image role. Each step is a task, so all hosts finish one before any starts the next.

Only "find" calls the host when all is in place. Archives travel as the SSH user, through Ansible's
temporary folder: the fetch module would read them into memory under become.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..module_utils.images.spec import BuildSpec, BuiltImage
from ..module_utils.images.tools import ImageError
from ..module_utils.system.records import Json, JsonObject, as_json, dump, load
from ..plugin_utils.common import values
from ..plugin_utils.common.refusal import Refusal
from ..plugin_utils.images.cache import Cache
from ..plugin_utils.images.recipe import make_recipe, read_wanted, write_inputs
from ..plugin_utils.model.image import Recipe
from ..plugin_utils.running.action_base import ResidentAction


@dataclass(frozen=True)
class Found:
    """What the step find hands to the others."""

    recipes: dict[str, Recipe]  # by the image's name
    held: list[BuiltImage]  # by this host
    cached: dict[str, str]  # the id that the cache named at the start, by the recipe's hash
    builds: bool  # this host can


class ActionModule(ResidentAction):
    def act(self) -> JsonObject:
        steps = {"supply": self._supply, "build": self._build, "install": self._install}
        _, self._args = self.validate_argument_spec(
            {
                "step": {"type": "str", "required": True, "choices": ["find", *steps]},
                "store": {"type": "str", "required": True},
                "cache": {"type": "path", "required": True},
                "rebuild": {"type": "bool", "default": False},
                "mirror": {"type": "str", "default": ""},
                "free": {"type": "str", "default": "8G"},
                "wanted": {"type": "dict"},
                "packages": {"type": "raw"},
                "files": {"type": "raw"},
                "guest_folder": {"type": "path"},
                "found": {"type": "dict"},
            }
        )
        self._cache = Cache(Path(self._args["cache"]).absolute())
        self._changed = False
        try:
            step = self._args["step"]
            result = self._find() if step == "find" else steps[step](load(Found, self._args["found"]))
            return {**result, "changed": self._changed}
        except (ImageError, Refusal, OSError) as error:
            return {"failed": True, "msg": str(error)}

    def _find(self) -> JsonObject:
        args = self._args
        free = values.size_in_bytes("lab_image_free", args["free"])
        guest = Path(args["guest_folder"])
        recipes = {
            name: make_recipe(read_wanted(wanted), args["packages"], args["files"], guest, self._cache.folder, free)
            for name, wanted in args["wanted"].items()
        }
        hashes = [recipe.hash for recipe in recipes.values()]
        answer = self._look(hashes) if hashes else {"images": [], "builds": False}
        held = load(list[BuiltImage], answer["images"])
        cached = {recipe: self._cache.current(recipe) for recipe in hashes}
        for recipe, image_id in cached.items():
            if image_id and all(image.id != image_id for image in held) and not self._task.check_mode:
                with self._cache.lock(recipe):
                    self._cache.drop_if_damaged(recipe)
        return {"found": dump(Found(recipes, held, cached, bool(answer["builds"])))}

    def _supply(self, found: Found) -> JsonObject:
        if self._args["rebuild"]:
            return {}
        for recipe in found.recipes.values():
            image = next((image for image in found.held if image.recipe == recipe.hash), None)
            if image and not self._cache.current(recipe.hash) and self._may_change():
                with self._cache.lock(recipe.hash):
                    if not self._cache.current(recipe.hash):
                        self._fetch(image)
        return {}

    def _build(self, found: Found) -> JsonObject:
        for name, recipe in found.recipes.items():
            if found.builds and self._needs_build(recipe, found) and self._may_change():
                with self._cache.lock(recipe.hash):
                    if self._needs_build(recipe, found):
                        self._fetch(self._build_one(name, recipe))
        return {}

    def _install(self, found: Found) -> JsonObject:
        images = {}
        for name, recipe in found.recipes.items():
            if not found.builds and self._needs_build(recipe, found) and not self._task.check_mode:
                raise ImageError(
                    f"Image '{name}' has to be built, which takes Debian or Ubuntu. Run playbooks/image.yml with the "
                    f"same settings and -e lab_cache={self._cache.folder.parent} on such a host; the sandbox's will do."
                )
            image_id = self._cache.current(recipe.hash)
            image = _pick(found.held, image_id) or _pick(self._held([recipe.hash]), image_id)
            if not image and self._may_change():
                archive = self._send(self._cache.archive(image_id))
                image = load(BuiltImage, self._host("unpack", id=image_id, archive=archive)["image"])
            if image:
                images[name] = image
        return {"images": as_json(images)}

    def _held(self, hashes: list[str]) -> list[BuiltImage]:
        return load(list[BuiltImage], self._look(hashes)["images"])

    def _look(self, hashes: list[str]) -> JsonObject:
        return _checked(self._run_module("image_info", {"store": self._args["store"], "recipes": [*hashes]}))

    def _may_change(self) -> bool:
        self._changed = True
        return not self._task.check_mode

    def _needs_build(self, recipe: Recipe, found: Found) -> bool:
        current = self._cache.current(recipe.hash)
        # A rebuild is done once the cache names another image than it did at the start.
        return not current or (self._args["rebuild"] and current == found.cached[recipe.hash])

    def _build_one(self, name: str, recipe: Recipe) -> BuiltImage:
        with tempfile.TemporaryDirectory(dir=self._cache.folder) as folder:
            write_inputs(recipe, Path(folder, "inputs.tar"))
            inputs = self._send(Path(folder, "inputs.tar"))
        brief = dump(load(BuildSpec, dump(recipe)))  # without the entries, which are in the archive
        options = {key: self._args[key] for key in ("mirror", "rebuild")}
        try:
            return load(BuiltImage, self._host("build", recipe=brief, archive=inputs, **options)["image"])
        except ImageError as error:
            raise ImageError(f"Image '{name}' could not be built. {_advice(str(error))}\n{error}".strip()) from error

    def _fetch(self, image: BuiltImage) -> None:
        remote = self._remote_path("image.tar.zst")
        checksum = load(str, self._host("pack", id=image.id, archive=remote)["digest"])
        self._cache.add(image.recipe, image.id, checksum, lambda path: self._connection.fetch_file(remote, str(path)))

    def _send(self, path: Path) -> str:
        return str(self._transfer_file(str(path), self._remote_path(path.name)))

    def _remote_path(self, name: str) -> str:
        shell = self._connection._shell
        return str(shell.join_path(shell.tmpdir or self._make_tmp_path(), name))

    def _host(self, command: str, **options: Json) -> JsonObject:
        arguments = {"command": command, "store": self._args["store"], **options}
        return _checked(self._execute_module("cvm.lab.image_store", arguments, task_vars=self.vars))


def _checked(result: JsonObject) -> JsonObject:
    if result.get("failed"):
        raise ImageError(f"{result.get('msg')}\n{result.get('module_stderr', '')}".strip())
    return result


def _pick(images: list[BuiltImage], image_id: str) -> BuiltImage | None:
    return next((image for image in images if image.id == image_id), None)


def _advice(message: str) -> str:
    if "Failed to fetch" in message or "Release file" in message:
        return "Check this host's apt mirror and proxy, or set lab_image_mirror."
    if any(text in message for text in ("Unable to locate", "installation candidate", "was not found", "Depends:")):
        return "Check lab_image_packages against the main section of Debian 13."
    return ""
