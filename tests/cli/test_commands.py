import json
import os
import subprocess
import sys

import pytest
from matplotlib.image import imread
from mmengine.config import Config

import polypc_mmdet3d
from polypc_mmdet3d.cli import launch, main
from tests.support import ROOT, SMALL, free_port


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def run_script(name, *arguments, **variables):
    port = free_port()
    environment = os.environ | {"PYTHON": sys.executable, "PORT": port, "MASTER_PORT": port} | variables
    return subprocess.run([ROOT / "tools" / name, *arguments], env=environment, capture_output=True, text=True)


def test_the_demo_learns_all_three_tasks(demo):
    scores, printed = metrics(demo), (demo / "printed.txt").read_text().splitlines()
    assert scores["cls/OA"] >= 0.9 and scores["seg/mIoU"] >= 0.6 and scores["det/mAP_0.25"] >= 0.7
    assert ["det/mAP_0.25", f"{scores['det/mAP_0.25']:.3f}"] in map(str.split, printed)
    assert printed[-1].endswith(str(page := demo / "predictions/room/page.html")) and page.exists()
    exported = polypc_mmdet3d.load(demo / "model.safetensors")
    assert {task: each.to_dict() for task, each in exported.architectures.items()} == scores["architectures"]


def test_help_imports_no_torch():
    script = "import sys; sys.modules['torch'] = None; from polypc_mmdet3d.cli import main; main(['train', '--help'])"
    assert "--resume" in subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)


def test_a_metrics_file_names_architectures_to_score_again(trained, tmp_path):
    test = ["test", str(SMALL), str(trained / "iter_2.pth"), "--work-dir"]
    main([*test, str(tmp_path / "a"), "--arch", "largest"])
    main([*test, str(tmp_path / "b"), "--arch", str(tmp_path / "a" / "metrics.json")])
    assert metrics(tmp_path / "a") == metrics(tmp_path / "b")
    assert [metrics(each)["architectures"]["det"]["stem"] for each in (trained, tmp_path / "a")] == [16, 24]
    assert [metrics(each)["split"] for each in (trained, tmp_path / "a")] == ["val", "test"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("train_cfg.max_iter=5", "'train_cfg.max_iter'. Did you mean 'max_iters'?"),
        ("trian_cfg.max_iters=5", "'trian_cfg'. Did you mean 'train_cfg'?"),
        ("train_cfg.max_iters=many", "'train_cfg.max_iters' must be a whole number"),
        ("train_dataloader.batch_size=4", "'train_dataloader.batch_size'"),
        ("optim_wrapper.optimizer.learning_rate=1", "'optim_wrapper.optimizer.learning_rate'"),
        ("custom_hooks.0.epoch_iter=1", "Did you mean 'epoch_iters'?"),
        ("model.tasks.cls.batchsize=4", "Did you mean 'batch_size'?"),
        ("model.tasks.clas.batch_size=4", "'model.tasks.clas.kind' is missing"),
        ("model.tasks.cls.batch_size=6", "multiple of its group_size"),
        ("model.tasks.cls.batch_size=1", "at least 2"),
        ("model.tasks.cls.head.type=ClasificationHead", "Did you mean 'ClassificationHead'?"),
        ("model.tasks.cls.head.num_classes=5", "has 4 classes, but its head has 5"),
        ("model.tasks.seg.space.stages.1.widht=8", "'model.tasks.seg.space.stages.1.widht'"),
        ("model.tasks.det.head.vote_head.test_cfg.nms=0.1", "'vote_head.test_cfg.nms'"),
        ("val_cfg.architectures=middle", "'middle' are not 'smallest', 'largest' or a file"),
    ],
)
def test_a_wrong_config_key_is_named(refused, tmp_path, option, message):
    assert message in refused("train", SMALL, "--work-dir", tmp_path, "--cfg-options", option)


def test_missing_files_are_named_before_anything_is_written(refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    message = refused("train", ROOT / "configs" / "polypc_base.py")
    assert "'data/modelnet40' does not exist" in message and "polypc prepare" in message
    assert "'nothing.py' does not exist" in refused("train", "nothing.py")
    assert "'nothing.pth' does not exist" in refused("test", SMALL, "nothing.pth")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.tasks.seg.space.stages.0.radius=0.5", "'stages.0.radius' in the search space of seg"),
        ("model.tasks.det=None", "for its tasks"),
        ("model.tasks.seg.head.channels=9", "the shape of 'heads.task_seg.hidden"),
    ],
)
def test_a_checkpoint_of_another_model_is_refused(refused, trained, option, message):
    assert message in refused("test", SMALL, trained / "iter_2.pth", "--cfg-options", option)


def test_earlier_work_is_never_overwritten_or_misread(refused, trained, tmp_path):
    assert "Add --resume" in refused("train", SMALL, "--work-dir", trained)
    (tmp_path / "cut.pth").write_bytes((trained / "iter_2.pth").read_bytes()[:9000])
    assert "cut short" in refused("test", SMALL, tmp_path / "cut.pth")


def test_dist_scripts_train_test_and_search(tmp_path):
    done = run_script("dist_train.sh", SMALL, "2", "--work-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    done = run_script("dist_test.sh", SMALL, tmp_path / "iter_2.pth", "2", "--work-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Test scores") == 1 and metrics(tmp_path)["split"] == "test"
    done = run_script("dist_search.sh", SMALL, tmp_path / "iter_2.pth", "2", "--work-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    main(["search", str(SMALL), str(tmp_path / "iter_2.pth"), "--work-dir", str(tmp_path / "one_rank")])
    assert (tmp_path / "search/candidates.csv").read_text() == (tmp_path / "one_rank/search/candidates.csv").read_text()


def test_the_config_in_a_work_directory_resumes_its_run(trained, tmp_path):
    """Under mmdet3d's own train.py, mmengine writes it with the tasks in another order."""
    Config.fromfile(trained / SMALL.name).dump(tmp_path / "sorted.py")
    for name, config in {"given": SMALL, "dumped": tmp_path / "sorted.py"}.items():
        resume = ["--resume", str(trained / "iter_2.pth"), "--cfg-options", "train_cfg.max_iters=3"]
        main(["train", str(config), "--work-dir", str(tmp_path / name), *resume])
    assert metrics(tmp_path / "given") == metrics(tmp_path / "dumped")


def test_the_s_score_adds_each_tasks_main_score(trained):
    scores = metrics(trained)
    assert scores["S-Score"] == pytest.approx(scores["cls/OA"] + scores["seg/mIoU"] + scores["det/mAP_0.25"])


def test_plots_are_drawn(searched, refused, tmp_path):
    main(["plot", str(searched.parents[1])])
    pictures = [searched.with_name("pareto.png"), *(searched.parents[1] / "plots").iterdir()]
    assert {path.stem for path in pictures} == {"pareto", "losses", "priorities", "architectures"}
    assert all(imread(path).std() > 0.05 for path in pictures)
    assert "no training log" in refused("plot", tmp_path)


def test_more_ranks_than_the_node_can_hold_are_cut_down(monkeypatch, capsys):
    started = []
    monkeypatch.setattr(launch.torchrun, "run", started.append)
    monkeypatch.setattr(launch.torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(launch.torch.cuda, "device_count", lambda: 8)
    monkeypatch.setattr(os, "environ", {"NNODES": "3"})
    assert launch.main("24", "train", "config.py") == 0
    assert (started[0].nproc_per_node, started[0].nnodes) == ("8", "3")
    assert "8 processes, not 24" in capsys.readouterr().out


def test_the_slurm_script_trains_under_a_stand_in_for_srun(tmp_path):
    programs = {
        "scontrol": "echo 127.0.0.1",
        "srun": """shift 2; while [[ $1 == --* ]]; do shift; done
            export SLURM_NTASKS=2 SLURM_NODELIST=here OMP_NUM_THREADS=1
            SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
            SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!""",
    }
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    done = run_script(
        "slurm_train.sh", "gpu", "job", SMALL, tmp_path, GPUS="2", PATH=f"{tmp_path}:{os.environ['PATH']}"
    )
    assert done.returncode == 0, done.stderr
    assert "on 2 ×" in done.stdout and (tmp_path / "iter_2.pth").exists()
