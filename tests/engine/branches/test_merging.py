from agentroom.engine.branches.merging import conflicts
from agentroom.engine.processes.git import Git
from agentroom.engine.values.branches import Work


def test_only_work_that_overlaps_is_tried_and_a_lost_commit_stops_nothing(repo, monkeypatch):
    repo.commit({"history.py": "x\n", "docs/Release-Notes.md": "- x\n"})
    start = repo.git("rev-parse", "HEAD")

    def work(files):
        repo.git("checkout", "--detach", start)
        repo.commit(files)
        return Work("", "", "", start=start, tip=repo.git("rev-parse", "HEAD"))

    own = work({"history.py": "x\na\n", "docs/Release-Notes.md": "- x\n- a\n", "lib": "a\n"})
    others = {
        "lost": own._replace(tip="1" * len(start)),
        "apart": work({"other.py": "b\n"}),
        "notes": work({"docs/Release-Notes.md": "- x\n- b\n"}),
        "code": work({"history.py": "x\nb\n"}),
        "folder": work({"lib/b.py": "b\n"}),
    }
    calls, attempt = [], Git.attempt
    monkeypatch.setattr(
        Git, "attempt", lambda git, *w, **more: calls.append(w[0]) or attempt(git, *w, **more)
    )

    found = conflicts(Git(str(repo.folder)), own, others)

    assert (list(found), found["code"]) == (["code", "folder"], ["history.py"])
    assert calls.count("merge-tree") == 3
